"""From the revisions that a user names to snapshots that the study holds."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Literal

from ares_core.attempts.events import SnapshotStored
from ares_core.attempts.state import Snapshots
from ares_core.design.state import Design
from ares_core.inputs.fields import Invalid
from ares_core.refusal import Refusal, listing
from ares_core.trees import TreeFile
from ares_executor import git
from ares_executor.git import Commit
from ares_executor.onsite.evidence import MAX_OUTPUT_DEPTH, hash_file
from ares_executor.session import Session

MAX_SNAPSHOT_FILES = 200_000
MAX_SNAPSHOT_BYTES = 4 * 2**30
_MOST_UNCOMMITTED = 100
LFS_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-.*\n)*"
    rb"oid sha256:([0-9a-f]{64})\r?\nsize \d+\s*"
)


def find_commits(
    session: Session, repo: Path | None, revisions: Sequence[str], place: str = "commit"
) -> list[Commit]:
    """Resolve revisions in `repo`, or else in the current repository or one that the study used."""
    repos = [git.top_of(repo)] if repo else _likely_repos(session)
    in_git = _first_found(repos, revisions)
    found = {each: in_git.get(each) or _remembered(session, each) for each in revisions}
    if unknown := [revision for revision, commit in found.items() if commit is None]:
        if not repos:
            raise Invalid("repo", "is missing", "Say where the commits are with `--repo PATH`.")
        raise Invalid(
            place,
            f"{listing(map(repr, unknown))} names no commit in {listing(repos)}",
            "Check the revision with `git log`, or give another `--repo`.",
        )
    return [commit for revision in revisions if (commit := found[revision])]


def snapshots_of(
    session: Session, repo: Path | None, revisions: Sequence[str]
) -> list[SnapshotStored]:
    """The snapshot of each revision. The files of one that the study lacks are staged."""
    stored = session.state[Snapshots].commits
    found = {
        each: stored[each.lower()] for each in revisions if not repo and each.lower() in stored
    }
    if others := [revision for revision in revisions if revision not in found]:
        taken: dict[str, SnapshotStored] = {}
        for revision, commit in zip(others, find_commits(session, repo, others), strict=True):
            known = stored.get(commit.id) or taken.get(commit.id)
            found[revision] = taken[commit.id] = known or _take(session, commit)
    for snapshot in found.values():
        _require_no_held_out_data(session, snapshot)
    return [found[revision] for revision in revisions]


def keep_commits(snapshots: Sequence[SnapshotStored]) -> None:
    """The study has their files. This keeps their history, where the repository can be written."""
    for repo in {each.repo for each in snapshots}:
        with suppress(git.GitError):
            git.keep(Path(repo), (each.commit for each in snapshots if each.repo == repo))


def uncommitted(
    session: Session, repo: Path | None, snapshots: Sequence[SnapshotStored]
) -> tuple[str, ...]:
    """What the work tree has changed, if the commit that it is on is among those to run."""
    commits = {each.commit for each in snapshots}
    for folder in [repo.expanduser()] if repo else _likely_repos(session):
        with suppress(git.GitError):  # A bare repository has no work tree.
            head, paths = git.changes(folder)
            if head in commits:
                top = git.top_of(folder) if paths else folder
                own = _study_paths(top, session.root)
                return tuple(path for path in paths if not path.startswith(own))[:_MOST_UNCOMMITTED]
    return ()


def _require_no_held_out_data(session: Session, snapshot: SnapshotStored) -> None:
    """A data set that is committed reaches the candidate with its code, whatever is mounted."""
    design, repo = session.state[Design], Path(snapshot.repo)
    if not design.protocol or not design.executor:
        return
    for each in design.protocol.data:
        place = design.executor.data_paths.get(each.name)
        if place is None or ("candidate" in each.stages and not each.final_only):
            continue
        folder = Path(place).resolve()
        if folder.is_relative_to(repo) and any(
            (repo / file.path).is_relative_to(folder)
            for file in session.blobs.read_tree(snapshot.sha256)
        ):
            raise Refusal(
                "bad_snapshot",
                f"Commit {snapshot.commit[:12]} holds the data set {each.name}, which is kept from "
                "candidates.",
                f"Untrack {folder.relative_to(repo)} with `git rm -r --cached`, and commit.",
            )


def _remembered(session: Session, revision: str) -> Commit | None:
    """A commit that has run is known by its id, even once its repository has lost it."""
    is_id = re.fullmatch(r"[0-9a-f]{7,64}", revision.lower())
    known = session.state[Snapshots].commits.starting_with(revision.lower()) if is_id else []
    if len(known) != 1:
        return None
    return Commit(known[0].commit, known[0].tree_id, known[0].subject, Path(known[0].repo))


def _likely_repos(session: Session) -> list[Path]:
    here = Path.cwd()
    folders = [*map(Path, session.state[Snapshots].repos), *_own_repo(session.root), here]
    # Inside the study, the current repository may be one that only keeps the study's own files.
    if not here.is_relative_to(session.root):
        folders.insert(0, folders.pop())
    repos = []
    for folder in folders:
        with suppress(git.GitError):
            repos.append(git.top_of(folder))
    return [repo for repo in dict.fromkeys(repos) if repo != session.root]


def _own_repo(root: Path) -> list[Path]:
    """A study made from a template has its candidate's repository inside it."""
    return [git_folder.parent for git_folder in root.glob("candidate/.git")]


def _first_found(repos: Sequence[Path], revisions: Sequence[str]) -> dict[str, Commit]:
    found: dict[str, Commit] = {}
    for repo in repos:
        if missing := [revision for revision in revisions if revision not in found]:
            resolved = zip(missing, git.resolve(repo, missing), strict=True)
            found |= {revision: commit for revision, commit in resolved if commit}
    return found


def _take(session: Session, commit: Commit) -> SnapshotStored:
    files: list[TreeFile] = []
    size = 0
    for path, kind, content in _contents(commit):
        if path.encode(errors="replace").decode() != path:
            raise _refusal(commit, f"has the file {path!a}, whose name is not UTF-8", "Rename it.")
        if path.count("/") > MAX_OUTPUT_DEPTH:
            raise _refusal(commit, f"nests over {MAX_OUTPUT_DEPTH} folders deep", "Flatten it.")
        blobs = session.blobs
        digest = blobs.stage(content) if isinstance(content, bytes) else blobs.stage_stream(content)
        files.append(TreeFile(path=path, sha256=digest, kind=kind))
        size += blobs.path(digest).stat().st_size
        if len(files) > MAX_SNAPSHOT_FILES or size > MAX_SNAPSHOT_BYTES:
            limit = f"{MAX_SNAPSHOT_FILES} files or {MAX_SNAPSHOT_BYTES // 2**30} GiB"
            raise _refusal(commit, f"holds more than {limit}", "Declare large files as a data set.")
    return SnapshotStored(
        commit=commit.id,
        tree_id=commit.tree,
        sha256=session.blobs.stage_tree(_without_studies(files, commit, session.root)),
        repo=str(commit.repo),
        subject=commit.subject,
    )


def _contents(
    commit: Commit, prefix: str = ""
) -> Iterator[tuple[str, Literal["file", "program", "link"], bytes | IO[bytes]]]:
    """Each file as a full checkout would have it, with submodules and LFS content."""
    submodules = git.submodules(commit)
    if absent := [prefix + path for path, pinned in submodules.items() if pinned is None]:
        raise _refusal(
            commit,
            f"pins submodules that are not here: {listing(absent)}",
            "Check it out, and run `git submodule update --init --recursive`.",
        )
    large = []
    for path, kind, content in git.archive(commit):
        if isinstance(content, bytes) and (pointer := LFS_POINTER.fullmatch(content)):
            large.append((prefix + path, kind, pointer[1].decode()))
        else:
            yield prefix + path, kind, content
    if large:
        objects = _lfs_objects(commit, {path: digest for path, _, digest in large})
        for path, kind, _ in large:
            with objects[path].open("rb") as file:
                yield path, kind, file
    for path, pinned in submodules.items():
        assert pinned
        yield from _contents(pinned, f"{prefix}{path}/")


def _lfs_objects(commit: Commit, digests: dict[str, str]) -> dict[str, Path]:
    store = git.lfs_objects(commit.repo)
    objects = {path: store / each[:2] / each[2:4] / each for path, each in digests.items()}
    if absent := [
        path
        for path, file in objects.items()
        if not file.is_file() or hash_file(str(file))[0] != digests[path]
    ]:
        raise _refusal(
            commit,
            f"has LFS files whose content is not here, or is damaged: {listing(absent)}",
            f"Run `git lfs fetch origin {commit.id[:12]}` in {commit.repo}.",
        )
    return objects


def _without_studies(files: list[TreeFile], commit: Commit, root: Path) -> list[TreeFile]:
    """A study that is committed beside the code would show the candidate its evaluator."""
    private = studies_among((file.path for file in files), commit.repo, root)
    return [file for file in files if not file.path.startswith(private)]


def studies_among(paths: Iterable[str], repo: Path, root: Path) -> tuple[str, ...]:
    """How the paths start that belong to the study at `root`, or to any that is committed."""
    rooted = [f"/{path}" for path in paths]

    def folders_with(name: str) -> list[str]:
        return [path[1:].removesuffix(name) for path in rooted if path.endswith(f"/{name}")]

    studies = {root, *(repo / folder for folder in folders_with("ledger.head"))}
    # A study's own files are often committed without its ledger.
    evaluators = (f"{folder}task/evaluator/" for folder in folders_with("task/task.md"))
    return (*evaluators, *(path for study in studies for path in _study_paths(repo, study)))


def _study_paths(repo: Path, root: Path) -> tuple[str, ...]:
    if root == repo:
        return (
            "task/",
            ".ares/",
            "design/",
            "runs/",
            "ledger.jsonl",
            "ledger.head",
            "executor.json",
        )
    return (f"{root.relative_to(repo)}/",) if root.is_relative_to(repo) else ()


def _refusal(commit: Commit, cause: str, hint: str) -> Refusal:
    return Refusal("bad_snapshot", f"Commit {commit.id[:12]} {cause}.", hint)
