"""A real folder on a disk that fails when it is told to."""

import errno
import io
import os
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch


class Crash(BaseException):
    """The writer's process is gone."""


class Disk:
    """Each write, rename and sync is a step. From a chosen step on, all of them fail."""

    def __init__(self, random):
        self._random = random
        self._fault, self._steps_left = None, 0

    @contextmanager
    def mounted(self):
        disk, real_open, real_replace = self, Path.open, Path.replace

        class File(io.FileIO):
            def write(self, content):
                if disk._fails():
                    super().write(content[: disk._random.randrange(len(content) + 1)])
                    raise disk._error()
                return super().write(content)

        def open_file(path, mode="r", *arguments, **options):
            if mode in ("wb", "r+b"):
                return File(path, mode)
            return real_open(path, mode, *arguments, **options)

        def replace(path, target):
            self._step()
            return real_replace(path, target)

        with (
            patch.object(Path, "open", open_file),
            patch.object(Path, "replace", replace),
            patch.object(os, "fsync", lambda _: self._step()),
        ):
            yield

    @contextmanager
    def failing(self, fault, after):
        """The faults of a disk are "crash" and "full". With any other, it works."""
        outer, self._fault, self._steps_left = (self._fault, self._steps_left), fault, after
        try:
            yield
        finally:
            self._fault, self._steps_left = outer

    def _step(self):
        if self._fails():
            raise self._error()

    def _fails(self):
        self._steps_left -= 1
        return self._fault in ("crash", "full") and self._steps_left < 0

    def _error(self):
        if self._fault == "crash":
            return Crash()
        return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
