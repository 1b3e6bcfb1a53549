"""Running a stage as a tree of processes, within its limits."""

from __future__ import annotations

import ctypes
import glob
import os
import resource
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

from . import sandbox
from .errors import OnsiteError
from .files import make_folder, remove_tree
from .host import stage_user
from .watch import NotStarted, Watch

_PR_SET_CHILD_SUBREAPER = 36
_SAMPLE_SECONDS = 0.1
_MAXRSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


def run(spec: dict[str, Any], watch: Watch) -> dict[str, Any] | None:
    if watch.is_cancelled():
        raise NotStarted("It was cancelled before it started.")
    scratch = os.path.join(watch.control, "scratch")
    make_folder(os.path.join(scratch, "tmp"), 0o1777)
    try:
        return _run(spec if spec["sandboxed"] else _on_a_copy(spec, scratch), watch, scratch)
    finally:
        remove_tree(scratch)


def _on_a_copy(spec: dict[str, Any], scratch: str) -> dict[str, Any]:
    """With no read-only mounts, a stage must not touch the tree that other attempts share."""
    import shutil

    tree, *others = spec["mounts"]
    copy = shutil.copytree(tree["source"], os.path.join(scratch, "tree"), symlinks=True)
    return {**spec, "mounts": [{**tree, "source": copy}, *others]}


def _run(spec: dict[str, Any], watch: Watch, scratch: str) -> dict[str, Any]:
    if sys.platform == "linux":
        # Orphans then come to this process, so that none escapes by leaving its session.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    alarms, alarm_writer = os.pipe()
    os.set_blocking(alarm_writer, False)
    signal.set_wakeup_fd(alarm_writer, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    status, status_writer = os.pipe()
    (stdout, stdout_writer), (stderr, stderr_writer) = os.pipe(), os.pipe()
    if os.geteuid() == 0:
        for pipe in (stdout_writer, stderr_writer):
            os.fchown(pipe, *stage_user())  # Or the stage could not open /dev/stdout.

    started_at, began = time.time(), time.monotonic()
    try:
        process = subprocess.Popen(
            sandbox.command(spec, os.path.join(scratch, "tmp"), status_writer),
            stdin=subprocess.DEVNULL,
            stdout=stdout_writer,
            stderr=stderr_writer,
            env={},
            cwd=spec["mounts"][0]["source"],
            pass_fds=[status_writer] * spec["sandboxed"],
            start_new_session=True,
        )
    except (OSError, OnsiteError) as error:
        raise NotStarted(f"The stage could not be started: {error}") from None
    for pipe in (status_writer, stdout_writer, stderr_writer):
        os.close(pipe)

    copies = {stdout: watch.stdout, stderr: watch.stderr}
    meter = _Meter(spec, began)
    stopped = None
    while not stopped and process.poll() is None:
        for pipe in select.select([alarms, *copies], [], [], meter.patience())[0]:
            chunk = os.read(pipe, 2**16)
            if pipe in copies and chunk:
                copies[pipe].write(chunk)
            elif pipe in copies:
                del copies[pipe]
        stopped = "cancelled" if watch.is_cancelled() else meter.broken_limit()
    if stopped and process.poll() is not None:
        stopped = None  # It ended by itself in the same instant.
    seconds = time.monotonic() - began
    _end_every_process(process)
    for pipe, copy in copies.items():
        os.set_blocking(pipe, False)
        with suppress(BlockingIOError):
            while chunk := os.read(pipe, 2**16):
                copy.write(chunk)

    # bubblewrap reports an exit code only once it has handed over to the stage.
    if spec["sandboxed"] and process.returncode > 0 and b"exit-code" not in os.read(status, 2**16):
        with open(watch.stderr.path, errors="replace") as log:
            raise NotStarted(f"The sandbox could not be set up: {log.read(1000).strip()}")
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return {
        "user": "{}:{}".format(*stage_user()),
        "startedAt": started_at,
        "seconds": seconds,
        "exitCode": process.returncode if process.returncode >= 0 else 128 - process.returncode,
        "stopped": stopped,
        "cpuSeconds": round(used.ru_utime + used.ru_stime, 6),
        "peakMemoryMb": round(max(used.ru_maxrss / _MAXRSS_PER_MB, meter.peak_mb), 1),
    }


class _Meter:
    """Samples the process tree, since an ordinary user cannot count on a cgroup to limit it."""

    def __init__(self, spec: dict[str, Any], began: float) -> None:
        self._deadline = began + spec["seconds"]
        self._memory_mb = spec["limits"]["memoryMb"]
        self._tasks = spec["limits"]["pidsLimit"] + 2 * spec["sandboxed"]  # bubblewrap's own two
        self._next_sample = began + _SAMPLE_SECONDS
        self.peak_mb = 0.0

    def patience(self) -> float:
        return max(0.0, float(min(self._deadline, self._next_sample)) - time.monotonic())

    def broken_limit(self) -> str | None:
        now = time.monotonic()
        if now >= self._deadline:
            return "wall-clock"
        if now < self._next_sample:
            return None
        self._next_sample = now + _SAMPLE_SECONDS
        tree = _descendants(os.getpid())
        if sum(_number_in(pid, "status", "Threads:") for pid in tree) > self._tasks:
            return "pids-limit"
        memory_mb = sum(_number_in(pid, "status", "VmRSS:") for pid in tree) / 1024
        if memory_mb > self.peak_mb:
            # Forked workers share pages, which the quick figure counts once for each of them.
            memory_mb = sum(_number_in(pid, "smaps_rollup", "Pss:") for pid in tree) / 1024
            self.peak_mb = max(self.peak_mb, memory_mb)
            self._next_sample += 20 * (time.monotonic() - now)
        return "out-of-memory" if memory_mb > self._memory_mb else None


def _number_in(pid: int, file: str, label: str) -> int:
    with suppress(OSError), open(f"/proc/{pid}/{file}", errors="replace") as lines:
        return next((int(line.split()[1]) for line in lines if line.startswith(label)), 0)
    return 0


def _descendants(pid: int) -> list[int]:
    found = [pid]
    for parent in found:
        for path in glob.glob(f"/proc/{parent}/task/*/children"):
            with suppress(OSError), open(path) as children:
                found += map(int, children.read().split())
    return found[1:]


def _end_every_process(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    with suppress(ChildProcessError):
        while True:
            for pid in _descendants(os.getpid()):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            os.wait()
