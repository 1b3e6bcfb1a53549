"""Reading a campaign from agent-hub, through its `ahub` command."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import TypeVar

import msgspec

from ares_core.plan.definition import HubSpec
from ares_core.plan.hub import Campaign, of_campaign, unread
from ares_core.plan.outcomes import Outcome

T = TypeVar("T")

TIMEOUT_SECONDS = 10
_MAX_REPLY_BYTES = 2**20


class _Project(msgspec.Struct):
    cwd: str


class _Unread(Exception):
    def __init__(self, kind: str, detail: str) -> None:
        self.kind, self.detail = kind, detail


def observe_hub(root: Path, spec: HubSpec, pinned: int | None) -> Outcome:
    try:
        project = _ask(root, _Project, "status")
        if not os.path.isabs(project.cwd):
            raise _Unread("format", "`cwd` is not an absolute path")
    except _Unread as fault:
        kind = "project-format" if fault.kind == "format" else "project-unavailable"
        return unread(kind, fault.detail)
    try:
        outcome = of_campaign(spec, pinned, _ask(root, Campaign, "study", "show", spec.campaign))
    except _Unread as fault:
        outcome = unread(fault.kind, fault.detail)
    return outcome._replace(hub_project=project.cwd)


def _ask(root: Path, reply: type[T], *words: str) -> T:
    what = f"`ahub {' '.join(words)}`"
    with tempfile.TemporaryFile() as output:
        try:
            status = subprocess.run(
                ["ahub", "--project", str(root), *words, "--json"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.DEVNULL,
                timeout=TIMEOUT_SECONDS,
            ).returncode
        except subprocess.TimeoutExpired:
            raise _Unread("timeout", f"{what} took over {TIMEOUT_SECONDS} s") from None
        except OSError as error:
            raise _Unread("unavailable", f"ahub cannot be run: {error.strerror}") from None
        output.seek(0)
        content = output.read(_MAX_REPLY_BYTES + 1)
    if status:
        raise _Unread("exit", f"{what} exited with {status}")
    if len(content) > _MAX_REPLY_BYTES:
        raise _Unread("oversize", f"{what} printed more than 1 MiB")
    try:
        return msgspec.json.decode(content, type=reply)
    except (msgspec.DecodeError, UnicodeDecodeError) as fault:
        raise _Unread("format", f"{what}: {fault}") from None
