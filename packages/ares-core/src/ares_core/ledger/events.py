from ares_core.records import Event


class HeadRestored(Event, frozen=True, kw_only=True):
    """The head file was missing, so nothing shows that the ledger once went no further."""

    tag = "ledger.head.restored"

    lines: int

    def describe(self) -> str:
        return f"the head file was missing; lines after {self.lines} may have been lost"
