"""Files that a command reads where the user says."""

from pathlib import Path


def read_up_to(path: Path, limit: int) -> bytes:
    """One byte past the limit is enough for a reader to refuse, however large the file is."""
    with path.expanduser().open("rb") as file:
        return file.read(limit + 1)
