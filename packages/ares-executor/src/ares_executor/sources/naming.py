from pathlib import Path

from ares_core.inputs.rules import is_commit_id
from ares_executor.session import Session


def full_commit(session: Session, repo: Path | None, revision: str, place: str = "commit") -> str:
    """A full id may be named before its repository is at hand, and is then taken on trust."""
    if repo is None and is_commit_id(revision.lower()):
        return revision.lower()
    from ares_executor.sources.commits import find_commits  # It is slow to import.

    return find_commits(session, repo, [revision], place)[0].id
