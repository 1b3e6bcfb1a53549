"""Commands that carry an id, so that a sender whose reply was lost can safely ask again."""

import msgspec

from ares_core.canonical import sha256
from ares_core.ledger.entries import Entry, Request
from ares_core.ledger.state import Projection, State
from ares_core.ledger.table import Table
from ares_core.refusal import Refusal


class Requests(Projection):
    reads_envelopes = True

    committed: Table[Request] = msgspec.field(default_factory=Table)
    """By the hash of their id."""

    def evolve(self, event: None, entry: Entry) -> None:
        if entry.command:
            self.committed[sha256(entry.command.id)] = entry.command


def was_committed(state: State, request: Request) -> bool:
    first = state[Requests].committed.get(sha256(request.id))
    if first:
        require_same(first, request)
    return first is not None


def committed_by(state: State, request: Request) -> list[Entry]:
    """The lines of its first commit. This reads the whole ledger, which only a crash calls for."""
    commit: list[Entry] = []
    for entry in state.entries():
        commit.append(entry)
        if entry.command == request:
            break
        if not entry.more:
            commit.clear()
    return commit


def require_same(first: Request, again: Request) -> None:
    if first != again:
        raise Refusal(
            "command_id_reused",
            f"The command id {again.id!r} was already used for a different command.",
            "Give each command an id of its own.",
        )
