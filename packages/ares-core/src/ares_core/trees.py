"""Trees of files, named by content. The sealed evaluator and each commit's snapshot are trees."""

from collections.abc import Iterable
from typing import Literal

from ares_core.canonical import compact, sha256, utf16_order
from ares_core.records import Record


class TreeFile(Record, frozen=True, kw_only=True):
    path: str
    sha256: str
    """The blob that holds the content, or a link's target."""
    kind: Literal["file", "program", "link"] = "file"


def in_order(files: Iterable[TreeFile]) -> tuple[TreeFile, ...]:
    return tuple(sorted(files, key=lambda file: utf16_order(file.path)))


def tree_hash(files: Iterable[TreeFile]) -> str:
    """A hash of paths and contents. Modes and empty folders do not count."""
    return sha256(compact([(file.path, file.sha256) for file in in_order(files)]))


def leads_out(path: str) -> bool:
    """Whether a path could leave the folder that it is taken from, links aside."""
    return path.startswith("/") or ".." in path.split("/")
