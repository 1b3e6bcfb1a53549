"""From the revisions that a user names to snapshots that the study holds."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ares_core.attempts.events import SnapshotStored
from ares_core.attempts.state import Snapshots
from ares_core.inputs.fields import Invalid
from ares_core.refusal import Refusal, listing
from ares_core.trees import TreeFile
from ares_executor import git
from ares_executor.git import Commit
from ares_executor.session import Session

MAX_SNAPSHOT_FILES = 200_000
MAX_SNAPSHOT_BYTES = 4 * 2**30


def find_commits(
    session: Session, repo: Path | None, revisions: Sequence[str], place: str = "commit"
) -> list[Commit]:
    """Resolve revisions in `repo`, or else in the current repository or one that the study used."""
    repos = [git.top_of(repo.expanduser().absolute())] if repo else _likely_repos(session)
    if not repos:
        raise Invalid("repo", "is missing", "Say where the commits are with `--repo PATH`.")
    found = dict.fromkeys(revisions) | _first_found(repos, revisions)
    if unknown := [revision for revision, commit in found.items() if commit is None]:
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
    return [found[revision] for revision in revisions]


def _likely_repos(session: Session) -> list[Path]:
    here = Path.cwd()
    folders = [*map(Path, session.state[Snapshots].repos), here]
    # Inside the study, the current repository may be one that only keeps the study's own files.
    if not here.is_relative_to(session.root):
        folders.insert(0, folders.pop())
    repos = []
    for folder in folders:
        with suppress(git.GitError):
            repos.append(git.top_of(folder))
    return [repo for repo in dict.fromkeys(repos) if repo != session.root]


def _first_found(repos: Sequence[Path], revisions: Sequence[str]) -> dict[str, Commit]:
    found: dict[str, Commit] = {}
    for repo in repos:
        if missing := [revision for revision in revisions if revision not in found]:
            resolved = zip(missing, git.resolve(repo, missing), strict=True)
            found |= {revision: commit for revision, commit in resolved if commit}
    return found


def _take(session: Session, commit: Commit) -> SnapshotStored:
    if paths := git.submodules(commit):
        raise _refusal(commit, f"has submodules: {listing(paths)}", "Commit their files instead.")
    files: list[TreeFile] = []
    size = 0
    for path, kind, content in git.archive(commit):
        if path.encode(errors="replace").decode() != path:
            raise _refusal(commit, f"has the file {path!a}, whose name is not UTF-8", "Rename it.")
        blobs = session.blobs
        digest = blobs.stage(content) if isinstance(content, bytes) else blobs.stage_stream(content)
        files.append(TreeFile(path=path, sha256=digest, kind=kind))
        size += blobs.path(digest).stat().st_size
        if len(files) > MAX_SNAPSHOT_FILES or size > MAX_SNAPSHOT_BYTES:
            limit = f"{MAX_SNAPSHOT_FILES} files or {MAX_SNAPSHOT_BYTES // 2**30} GiB"
            raise _refusal(commit, f"holds more than {limit}", "Keep data out of the repository.")
    return SnapshotStored(
        commit=commit.id,
        tree_id=commit.tree,
        sha256=session.blobs.stage_tree(_without_studies(files, commit, session.root)),
        repo=str(commit.repo),
        subject=commit.subject,
    )


def _without_studies(files: list[TreeFile], commit: Commit, root: Path) -> list[TreeFile]:
    """A study that is committed beside the code would show the candidate its evaluator."""
    studies = {
        file.path.removesuffix("ledger.head")
        for file in files
        if file.path.endswith("/ledger.head")
    }
    if root == commit.repo:
        studies |= {"task/", ".ares/", "design/", "runs/", "ledger.jsonl"}
    elif root.is_relative_to(commit.repo):
        studies.add(f"{root.relative_to(commit.repo)}/")
    return [file for file in files if not file.path.startswith(tuple(studies))]


def _refusal(commit: Commit, cause: str, hint: str) -> Refusal:
    return Refusal("bad_snapshot", f"Commit {commit.id[:12]} {cause}.", hint)
