"""The ledger as people read it."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from itertools import islice

import msgspec

from ares_core.inputs.fields import Invalid
from ares_core.ledger.commands import ShowLog
from ares_core.ledger.entries import VERSION, Entry, entries_backward
from ares_core.ledger.state import State
from ares_core.ledger.views import Log, LogLine
from ares_core.records import Event, timestamp

_LARGEST_SHOWN_BYTES = 16_384


def read_log(state: State, command: ShowLog, kinds: Mapping[str, type[Event]]) -> Log:
    since = _moment("since", command.since, end_of_day=False)
    until = _moment("until", command.until, end_of_day=True)
    about = command.about and msgspec.json.encode(command.about)[1:-1]
    family = command.type and f"{command.type.rstrip('.*')}."

    def matches(entry: Entry) -> bool:
        actor = entry.actor
        return (
            (not family or f"{entry.type}.".startswith(family))
            and (not command.actor or command.actor in (actor.kind, actor.id, str(actor)))
            and (not about or about in bytes(entry.data))
            and (not since or entry.at >= since)
            and (not until or entry.at <= until)
        )

    newest_first = entries_backward(state.source, state.position.offset, state.position.lines)
    matching = ((line, entry) for line, entry in newest_first if matches(entry))
    page = list(islice(matching, command.offset, command.offset + command.limit + 1))
    return Log(
        events=tuple(_line(*found, kinds) for found in reversed(page[: command.limit])),
        offset=command.offset,
        limit=command.limit,
        more=len(page) > command.limit,
    )


def _line(number: int, entry: Entry, kinds: Mapping[str, type[Event]]) -> LogLine:
    kind = kinds.get(entry.type) if entry.v == VERSION else None
    return LogLine(
        line=number,
        at=entry.at,
        actor=entry.actor,
        type=entry.type,
        summary=entry.event(kind).describe() if kind else "",
        data=msgspec.json.decode(entry.data) if len(entry.data) <= _LARGEST_SHOWN_BYTES else None,
    )


def _moment(place: str, text: str | None, *, end_of_day: bool) -> str | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
        if end_of_day and len(text) <= len("2027-01-31"):
            moment += timedelta(days=1, milliseconds=-1)
        return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise Invalid(
            place, f"must look like 2027-01-31 or 2027-01-31T09:30, not {text!r}"
        ) from None
