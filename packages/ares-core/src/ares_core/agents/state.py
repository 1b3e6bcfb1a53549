from ares_core.agents.events import Agent, AgentAnswered, AgentCalled, AgentSet, Preset
from ares_core.ledger.entries import Entry
from ares_core.ledger.state import Projection, State
from ares_core.refusal import Refusal, listing

FAMILIES: dict[Preset, str] = {"claude": "claude", "codex": "gpt", "gemini": "gemini"}
BUILT_IN: dict[str, Agent] = {
    preset: Agent(name=preset, family=family, preset=preset) for preset, family in FAMILIES.items()
}


class Agents(Projection):
    reads = (AgentSet, AgentCalled, AgentAnswered)

    defined: dict[str, Agent] = {}
    calls: list[tuple[int, int | None]] = []
    """Where each call and its answer are. Calls are numbered from 1."""

    def evolve(self, event: AgentSet | AgentCalled | AgentAnswered, entry: Entry) -> None:
        match event:
            case AgentSet():
                self.defined[event.agent.name] = event.agent
            case AgentCalled():
                self.calls.append((entry.offset, None))
            case AgentAnswered():
                self.calls[event.call - 1] = (self.calls[event.call - 1][0], entry.offset)

    @property
    def known(self) -> dict[str, Agent]:
        return BUILT_IN | self.defined


def agent_named(state: State, name: str) -> Agent:
    known = state[Agents].known
    if name not in known:
        raise Refusal(
            "agent_not_found",
            f"There is no agent {name!r}. The study knows {listing(known)}.",
            f"Define it with `ares agent set {name} --command CMD`, or with `--endpoint URL`.",
        )
    return known[name]
