"""A commit that is sealed in parts, where a later line depends on the hashes of earlier ones."""

from collections.abc import Sequence

from ares_core.ledger.chain import Position, seal
from ares_core.ledger.entries import InMemory, entry_at
from ares_core.records import Actor, Event


def seal_part(
    after: Position, events: Sequence[Event], at: str, sender: Actor
) -> tuple[bytes, Position]:
    """Lines that say more is to come. `seal`, from the position returned, ends the commit."""
    whole, _ = seal(after, [*events, events[-1]], at, sender)
    content = whole[: _last_line_at(whole)]
    link = entry_at(InMemory(content), _last_line_at(content)).hash
    return content, Position(after.offset + len(content), after.lines + len(events), link)


def _last_line_at(content: bytes) -> int:
    return content.rfind(b"\n", 0, -1) + 1
