"""What a warden lends to the code that runs its stage."""

from __future__ import annotations

import os

from .evidence import LogCopy


class NotStarted(Exception):
    """None of the stage's own code ran."""


class Watch:
    def __init__(self, control: str, stdout: LogCopy, stderr: LogCopy) -> None:
        self.control = control
        self.stdout = stdout
        self.stderr = stderr

    def is_cancelled(self) -> bool:
        return os.path.exists(os.path.join(self.control, "cancel"))
