"""What a container uses, read from its cgroup. The engine's own figures are a second apart."""

from __future__ import annotations

from contextlib import suppress
from typing import Any


class Usage:
    def __init__(
        self, pid: int, container: str, proc: str = "/proc", root: str = "/sys/fs/cgroup"
    ) -> None:
        self._folders: dict[str, str] = {}
        """By controller. The single tree of cgroup v2 has the empty name."""
        with suppress(OSError), open(f"{proc}/{pid}/cgroup") as lines:
            for line in lines:
                _, controllers, path = line.strip().split(":", 2)
                # An engine in a virtual machine gives a pid that means something else here.
                for name in controllers.split(",") if container in path else ():
                    self._folders[name] = f"{root}/{controllers}{path}"
        self.seen: dict[str, Any] = {}

    def sample(self) -> None:
        """The cgroup goes with its container, so the last sample stands."""
        with suppress(OSError, KeyError, ValueError):
            if "memory" in self._folders:
                with open(f"{self._folders['cpuacct']}/cpuacct.usage") as file:
                    cpu_seconds = int(file.read()) / 1e9
                memory = self._table("memory", "memory.stat")
                used = memory["total_rss"] + memory.get("total_shmem", 0)
            else:
                cpu_seconds = self._table("", "cpu.stat")["usage_usec"] / 1e6
                memory = self._table("", "memory.stat")
                used = memory["anon"] + memory["shmem"]
            peak_mb = max(self.seen.get("peakMemoryMb", 0), round(used / 2**20, 1))
            self.seen = {"cpuSeconds": cpu_seconds, "peakMemoryMb": peak_mb}

    def _table(self, controller: str, name: str) -> dict[str, int]:
        with open(f"{self._folders[controller]}/{name}") as lines:
            return {key: int(value) for key, value in map(str.split, lines)}
