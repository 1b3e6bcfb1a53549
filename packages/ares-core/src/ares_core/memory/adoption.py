"""The skills and archive receipts of a study that agent-research wrote, restated as events."""

from collections.abc import Iterable, Iterator

from ares_core.canonical import sha256
from ares_core.ledger.entries import Entry
from ares_core.memory.events import ArchiveExported, SkillDecided, SkillProposed
from ares_core.memory.state import markdown, path_of
from ares_core.records import Actor, Event
from ares_core.refusal import Refusal

_KINDS: dict[str, type[Event]] = {
    kind.tag: kind for kind in (SkillProposed, SkillDecided, ArchiveExported)
}


def adopt_memory(entries: Iterable[Entry]) -> Iterator[tuple[list[Event], str, Actor]]:
    """Each record with its first time and actor. The old lines carried their whole content."""
    proposed, undecided = set(), set()
    for entry in entries:
        if entry.type not in _KINDS:
            continue
        event = entry.event(_KINDS[entry.type])
        if isinstance(event, SkillProposed):
            name = event.proposal.name
            if name in proposed or event.sha256 != sha256(markdown(event.proposal)):
                raise _unreadable(entry, f"{path_of(name)} is proposed twice, or has another hash")
            proposed.add(name)
            undecided.add(name)
        elif isinstance(event, SkillDecided):
            if event.name not in undecided:
                raise _unreadable(entry, f"no skill {event.name} awaits a decision")
            undecided.remove(event.name)
        yield [event], entry.at, entry.actor


def _unreadable(entry: Entry, cause: str) -> Refusal:
    return Refusal(
        "cannot_adopt",
        f"The `{entry.type}` event of {entry.at} cannot be adopted: {cause}.",
        "Restore ledger.jsonl as agent-research wrote it.",
    )
