from collections.abc import Iterable
from typing import TypeVar

from ares_core.agents.events import Agent, AgentAnswered, AgentCalled, Outcome, Usage
from ares_core.agents.state import Agents
from ares_core.ledger.state import State
from ares_core.records import Record
from ares_core.refusal import Refusal

N = TypeVar("N", int, float)


class Call(Record, frozen=True, kw_only=True):
    call: int
    agent: str
    purpose: str
    at: str
    outcome: Outcome | None
    """Null until the call has ended."""
    error: str | None = None
    seconds: float | None = None
    usage: Usage = Usage()
    prompt_sha256: str
    reply_sha256: str | None = None


class Transcript(Call, frozen=True, kw_only=True):
    prompt: str
    reply: str | None


class AgentList(Record, frozen=True, kw_only=True):
    agents: tuple[Agent, ...]
    calls: tuple[Call, ...]
    """Newest first."""
    usage: Usage


def call_numbered(state: State, number: int) -> Call:
    calls = state[Agents].calls
    if not 1 <= number <= len(calls):
        raise Refusal("call_not_found", f"There is no call {number}.", "See `ares agent list`.")
    asked_at, answered_at = calls[number - 1]
    entry = state.entry_at(asked_at)
    asked = entry.event(AgentCalled)
    answer = state.entry_at(answered_at).event(AgentAnswered) if answered_at else None
    return Call(
        call=number,
        agent=asked.agent.name,
        purpose=asked.purpose,
        at=entry.at,
        outcome=answer.outcome if answer else None,
        error=answer.error if answer else None,
        seconds=answer.seconds if answer else None,
        usage=answer.usage if answer else Usage(),
        prompt_sha256=asked.prompt,
        reply_sha256=answer.reply if answer else None,
    )


def agent_list(state: State) -> AgentList:
    agents = state[Agents]
    calls = tuple(call_numbered(state, number) for number in range(len(agents.calls), 0, -1))
    usage = total(call.usage for call in calls)
    return AgentList(agents=tuple(agents.known.values()), calls=calls, usage=usage)


def total(usages: Iterable[Usage]) -> Usage:
    usages = list(usages)
    return Usage(
        input_tokens=_sum(each.input_tokens for each in usages),
        output_tokens=_sum(each.output_tokens for each in usages),
        cost_usd=_sum(each.cost_usd for each in usages),
    )


def _sum(figures: Iterable[N | None]) -> N | None:
    """A figure that no call gave stays unknown."""
    known = [each for each in figures if each is not None]
    return sum(known) if known else None
