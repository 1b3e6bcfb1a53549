"""Snapshots and evaluators as folders. Each content arrives once, and trees link to it."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress

from .errors import OnsiteError
from .evidence import hash_file, signature
from .files import draft_of, holds, make_folder, read_json, remove_tree, write_json

# Every stored file carries this time, so one that was written to afterwards stands out.
_UNTOUCHED = 946_684_800


def is_intact(tree: str) -> bool:
    with suppress(ValueError):  # A power cut can leave the signature empty.
        return os.path.isdir(tree) and read_json(f"{tree}.signature") == signature(tree)
    return False


def missing_blobs(store: str, sizes: dict[str, int]) -> list[str]:
    make_folder(store)
    return [each for each, size in sizes.items() if not _is_untouched(f"{store}/{each}", size)]


def accept_blobs(store: str, arrivals: dict[str, str]) -> None:
    """Take in files that were sent here, by digest, if they are what they should be."""
    for digest, path in arrivals.items():
        if hash_file(path)[0] != digest:
            os.unlink(path)
            raise OnsiteError(f"The study's blob {digest} was edited.", "Run `ares verify`.")
        _settle(path, os.path.join(store, digest), 0o444)


def build(store: str, tree: str, files: list[dict[str, str]]) -> None:
    draft = draft_of(tree)
    make_folder(draft)
    # Links come last, so that nothing is written through one.
    for file in sorted(files, key=lambda file: file.get("kind") == "link"):
        path, blob = os.path.join(draft, file["path"]), os.path.join(store, file["sha256"])
        if not holds(draft, path):
            raise OnsiteError(f"The path {file['path']!r} leads out of its tree.", "Remove it.")
        make_folder(os.path.dirname(path))
        if file.get("kind") == "link":
            with open(blob, "rb") as target:
                os.symlink(target.read(), path)
        else:
            _place(_as_program(blob) if file.get("kind") == "program" else blob, path)
    write_json(f"{tree}.signature", signature(draft))
    if not is_intact(tree):
        remove_tree(tree)
        os.rename(draft, tree)
    remove_tree(draft)


def _place(blob: str, path: str) -> None:
    try:
        os.link(blob, path)
    except OSError:  # Not every file system has hard links, and each limits their number.
        shutil.copy2(blob, path)


def _as_program(blob: str) -> str:
    program = f"{blob}.x"
    if not _is_untouched(program, os.path.getsize(blob)):
        _settle(shutil.copyfile(blob, draft_of(program)), program, 0o555)
    return program


def _settle(draft: str, path: str, mode: int) -> None:
    os.chmod(draft, mode)
    os.utime(draft, (_UNTOUCHED, _UNTOUCHED))
    os.replace(draft, path)


def _is_untouched(path: str, size: int) -> bool:
    """A power cut can keep a file's time and lose its content."""
    with suppress(FileNotFoundError):
        info = os.stat(path)
        return (info.st_mtime, info.st_size) == (_UNTOUCHED, size)
    return False
