from ares_core.records import Event


class StudyAdopted(Event, frozen=True, kw_only=True):
    """The last line of the commit that restates a study."""

    tag = "study.adopted"

    lines: int
    sha256: str
    """Of those old lines, which is where the hash chain starts."""
    attempts: int
    results: tuple[str, ...]
    """The closed results that were carried over."""
    notes: tuple[str, ...]

    def describe(self) -> str:
        return f"{self.lines} lines of agent-research, with {self.attempts} attempts"
