"""Only the latest decision on a gate counts, and only for the content that it was made on."""

from typing import Literal

from ares_core.gates.events import GateApproved, GateRejected
from ares_core.ledger.entries import Entry
from ares_core.ledger.state import Projection, State
from ares_core.records import Actor, Record


class Decision(Record, frozen=True, kw_only=True):
    decision: Literal["approve", "reject"]
    binding: str
    actor: Actor
    at: str
    reason: str | None = None


class Change(Record, frozen=True, kw_only=True):
    """How one bound file differs from what the ledger last recorded."""

    path: str
    change: Literal["added", "edited", "removed"]
    diff: str | None = None


class GateState(Record, frozen=True, kw_only=True):
    gate: str
    state: Literal["none", "pending", "approved", "rejected"]
    current: str | None = None
    decided: Decision | None = None
    changes: tuple[Change, ...] = ()


class Gates(Projection):
    reads = (GateApproved, GateRejected)

    latest: dict[str, Decision] = {}

    def evolve(self, event: GateApproved | GateRejected, entry: Entry) -> None:
        self.latest[event.gate] = Decision(
            decision="approve" if isinstance(event, GateApproved) else "reject",
            binding=event.binding,
            actor=entry.actor,
            at=entry.at,
            reason=event.reason,
        )


def gate_state(state: State, gate: str, binding: str | None) -> GateState:
    decided = state[Gates].latest.get(gate)
    if binding is None:
        return GateState(gate=gate, state="none", decided=decided)
    if decided is None or decided.binding != binding:
        return GateState(gate=gate, state="pending", current=binding, decided=decided)
    return GateState(
        gate=gate,
        state="approved" if decided.decision == "approve" else "rejected",
        current=binding,
        decided=decided,
    )
