"""Reading commits from the user's repository. Nothing here changes it."""

import os
import subprocess
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Literal, NamedTuple

from ares_core.refusal import Refusal


class Commit(NamedTuple):
    id: str
    tree: str
    subject: str
    repo: Path


class GitError(Refusal):
    def __init__(self, repo: Path, stderr: bytes) -> None:
        cause = stderr.decode(errors="replace").strip().removeprefix("fatal: ")[:500]
        super().__init__(
            "git_failed",
            f"`repo` {repo} cannot be read: {cause}",
            "Give a git repository as `--repo`.",
        )


def _start(repo: Path, *arguments: str) -> subprocess.Popen[bytes]:
    # Inside a git hook, these variables would override the repository that was asked for.
    hooked = (
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_COMMON_DIR",
    )
    environment = {name: value for name, value in os.environ.items() if name not in hooked}
    try:
        return subprocess.Popen(
            # A replace ref would let one commit id stand for another commit's files.
            ["git", "--no-replace-objects", "-C", str(repo), *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
        )
    except FileNotFoundError:
        raise Refusal("git_missing", "git is not installed.", "Install git.") from None


def git(repo: Path, *arguments: str, given: str = "") -> str:
    process = _start(repo, *arguments)
    output, errors = process.communicate(given.encode())
    if process.returncode:
        raise GitError(repo, errors)
    return output.decode(errors="replace")


def top_of(folder: Path) -> Path:
    """The root of the work tree that holds `folder`, or `folder` itself if it is bare."""
    climb = git(folder, "rev-parse", "--show-cdup").strip()
    return (folder / climb).resolve()


def resolve(repo: Path, revisions: Sequence[str]) -> list[Commit | None]:
    """The commit that each revision names, if it names one."""
    asked = "".join(f"{revision}^{{commit}}\n" for revision in revisions)
    answers = git(repo, "cat-file", "--batch-check=%(objectname)", given=asked).splitlines()
    ids = [answer for answer in answers if " " not in answer]
    shown = ids and git(
        repo, "log", "--no-walk", "--no-show-signature", "--stdin", "-z", "--format=%H %T %s",
        given="\n".join(ids),
    )  # fmt: skip
    commits = {}
    for line in filter(None, (shown or "").split("\0")):
        id, tree, subject = line.split(" ", 2)
        commits[id] = Commit(id, tree, subject[:200], repo)
    return [commits.get(answer) for answer in answers]


def submodules(commit: Commit) -> list[str]:
    entries = git(commit.repo, "ls-tree", "-r", "-z", commit.id).split("\0")
    return [entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")]


def archive(
    commit: Commit,
) -> Iterator[tuple[str, Literal["file", "program", "link"], bytes | IO[bytes]]]:
    """Each file of `git archive`, with its kind. Only a large one comes as a stream."""
    arguments = ("-c", "core.autocrlf=false", "archive", "--format=tar", commit.id)
    with _start(commit.repo, *arguments) as process:
        try:
            with tarfile.open(fileobj=process.stdout, mode="r|", bufsize=2**16) as tar:
                for member in tar:
                    if member.issym():
                        yield member.name, "link", os.fsencode(member.linkname)
                    elif member.isfile() and (stream := tar.extractfile(member)):
                        content = stream.read() if member.size < 2**22 else stream
                        yield member.name, "program" if member.mode & 0o100 else "file", content
        except tarfile.ReadError:
            pass  # The tree is empty, or git stopped early and says why below.
        errors = process.communicate()[1]
        if process.returncode:
            raise GitError(commit.repo, errors)
