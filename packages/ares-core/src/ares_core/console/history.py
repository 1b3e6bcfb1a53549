"""A study as it stood at an earlier event."""

from collections.abc import Mapping
from datetime import datetime

from ares_core.attempts.budget import usage
from ares_core.attempts.state import Attempts
from ares_core.console.candidates import standings_of
from ares_core.console.views import Moment
from ares_core.design.state import Design
from ares_core.final.state import closed_final, fold_conclusions
from ares_core.final.views import Headline
from ares_core.gates.state import Gates
from ares_core.ideas.state import Ideas
from ares_core.inputs.fields import Invalid
from ares_core.ledger.chain import Position
from ares_core.ledger.commands import ShowLog
from ares_core.ledger.entries import entry_at, whole_lines
from ares_core.ledger.log import read_log
from ares_core.ledger.state import State
from ares_core.records import Event
from ares_core.study.state import study_info


def after_event(state: State, line: int, place: str = "event") -> State:
    """`place` is what the caller's user calls the line."""
    last = state.position.lines
    if not 1 <= line <= last:
        raise Invalid(place, f"must be from 1 to {last}, not {line}", "`ares log` numbers them.")
    offset, passed = 0, 0
    for lines in whole_lines(state.source, 0, state.position.offset):
        lines = lines[: line - passed]
        offset, passed = offset + sum(map(len, lines)) + len(lines), passed + len(lines)
        if passed == line:
            break
    own = lines[-1]
    link = entry_at(state.source, offset - len(own) - 1).hash if len(own) > 1 else ""
    return State(state.source, Position(offset, line, link))


def line_at(state: State, time: str | datetime) -> int:
    """The last event by that time, which is read as `ares log --until` reads it."""
    for event in read_log(state, ShowLog(until=str(time), limit=1), {}).events:
        return event.line
    raise Invalid("until", f"is {time}, before the study began", "Give a later time.")


def headline_of(result: Headline) -> Headline:
    return Headline(**{name: getattr(result, name) for name in Headline.__struct_fields__})


def moment_of(state: State, kinds: Mapping[str, type[Event]]) -> Moment:
    fold_conclusions(state, Ideas)
    design, attempts, final = state[Design], state[Attempts], closed_final(state)
    return Moment(
        event=read_log(state, ShowLog(limit=1), kinds).events[0],
        hash=state.position.hash,
        study=study_info(state),
        gates=dict(state[Gates].latest),
        attempts=attempts.totals(),
        budget=usage(attempts, design.protocol.budget) if design.protocol else None,
        standings=standings_of(state) if design.selection else None,
        final=headline_of(final.result) if final else None,
        final_is_current=bool(final and final.current),
        ideas=tuple(state[Ideas].all()),
    )
