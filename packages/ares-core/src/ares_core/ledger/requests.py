"""Commands that carry an id, so that a sender whose reply was lost can safely ask again."""

from ares_core.ledger.entries import Request
from ares_core.ledger.state import State
from ares_core.refusal import Refusal


def was_committed(state: State, request: Request, since: int) -> bool:
    """Whether a commit at or after offset `since` carries this request."""
    for entry in state.entries(since):
        if entry.command and entry.command.id == request.id:
            require_same(entry.command, request)
            return True
    return False


def require_same(first: Request, again: Request) -> None:
    if first != again:
        raise Refusal(
            "command_id_reused",
            f"The command id {again.id!r} was already used for a different command.",
            "Give each command an id of its own.",
        )
