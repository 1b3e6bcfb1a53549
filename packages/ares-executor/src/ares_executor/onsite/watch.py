"""What a warden lends to the code that runs its stage."""

from __future__ import annotations

import os
from typing import Any

from .errors import NotStarted, OnsiteError
from .evidence import EvidenceError, LogCopy, signature
from .files import make_folder, remove_tree
from .host import stage_user
from .lives import Lives


class Watch:
    def __init__(self, control: str, spec: dict[str, Any]) -> None:
        self.control = control
        self.spec = spec
        self.lives = Lives(control, is_kept=spec["resumable"] or "job" in spec)
        # A container's engine holds the logs of all its starts, and gives them from the top.
        keep = self.lives.count > 0 and "container" not in spec
        self.stdout = LogCopy(spec["logs"]["stdout"], keep)
        self.stderr = LogCopy(spec["logs"]["stderr"], keep)
        self.writable: str = spec["mounts"][-1]["source"]
        self.scratch = os.path.join(control, "scratch")

    def is_cancelled(self) -> bool:
        return os.path.exists(os.path.join(self.control, "cancel"))

    def begin_life(self) -> None:
        """The last step before the stage's program starts. Raises `NotStarted` if it must not."""
        if change := self.data_change():
            raise NotStarted(change, "data-changed")
        if self.is_cancelled():
            raise NotStarted("It was cancelled before it started.", "cancelled")
        if self.lives.count and self.spec["stage"] == "evaluator":
            empty_folder(self.writable)
        try:
            outputs = signature(self.writable)
        except (OSError, EvidenceError) as error:
            raise NotStarted(f"Its outputs cannot be read: {error}") from None
        self.lives.begin(outputs)

    @property
    def seconds_left(self) -> float:
        return float(self.spec["seconds"] - self.lives.seconds)

    def data_change(self) -> str | None:
        for mount in self.spec["mounts"]:
            if "sha256" in mount:
                from .data import fingerprint

                try:
                    found = fingerprint(mount["source"], self.spec["workdir"])
                except OnsiteError as error:
                    return error.message
                if found["sha256"] != mount["sha256"]:
                    return f"The data at {mount['source']} is not what the design sealed."
        return None


def empty_folder(writable: str) -> None:
    remove_tree(writable)
    make_folder(writable, 0o777)  # A rootless engine maps the stage to a uid that we cannot name.
    if os.geteuid() == 0:
        os.chown(writable, *stage_user())
