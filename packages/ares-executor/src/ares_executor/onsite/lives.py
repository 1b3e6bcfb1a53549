"""What a stage has used so far, kept on disk because it can outlast any one warden.

A life is one start of the stage's program. A life whose warden died is charged up to the time at
which it would next have been noted.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress
from typing import Any

from .errors import NotStarted
from .files import read_json, write_json

MAX_IDLE_LIVES = 3
KILLED = (128 + 9, 128 + 15)
"""The exit codes of a program that was sent SIGKILL or SIGTERM."""


class Lives:
    def __init__(self, control: str, is_kept: bool = True) -> None:
        self._path, self._is_kept = os.path.join(control, "lives.json"), is_kept
        unborn = {"count": 0, "idle": 0, "outputs": None, "current": None, "total": {"seconds": 0}}
        self._record: dict[str, Any] = read_json(self._path) or unborn

    @property
    def count(self) -> int:
        return int(self._record["count"])

    @property
    def seconds(self) -> float:
        """Of the lives that are over."""
        return float(self._record["total"]["seconds"])

    @property
    def is_between(self) -> bool:
        """Whether the last life is known to be over."""
        return self._record["current"] is None

    def begin(self, outputs: str) -> None:
        """`outputs` is a signature of what the stage has written, to tell progress by."""
        self.close()
        record = self._record
        record["idle"] = record["idle"] + 1 if outputs == record["outputs"] else 0
        if record["idle"] >= MAX_IDLE_LIVES:
            raise NotStarted("Its restarts made no progress.", "stalled")
        record["total"].setdefault("startedAt", time.time())
        record.update(count=self.count + 1, outputs=outputs, current=1.0)
        self.save()

    def note(self, seconds: float) -> None:
        """The current life has lasted this long."""
        if self._record["current"] is not None and seconds >= self._record["current"]:
            self._record["current"] = seconds + min(max(1.0, seconds / 100), 30.0)
            with suppress(OSError):
                self.save()

    def close(self, life: dict[str, Any] | None = None) -> dict[str, Any]:
        """End the current life, with what was measured of it if anything was. Returns the sum."""
        total = self._record["total"]
        life = {"seconds": self._record["current"] or 0, **(life or {})}
        for key, value in life.items():
            if key in ("seconds", "cpuSeconds"):
                total[key] = round(total.get(key, 0) + value, 6)
            elif key == "peakMemoryMb":
                total[key] = max(total.get(key, 0), value)
            elif key != "startedAt" or self.count <= 1:
                total[key] = value
        self._record["current"] = None
        return {**total, "restarts": max(0, self.count - 1)}

    def save(self) -> None:
        if self._is_kept:
            write_json(self._path, self._record, durable=True)
