from ares_core.records import AUTO, Actor, Event


class GateDecided(Event, frozen=True, kw_only=True):
    gate: str
    binding: str
    reason: str | None = None

    def describe(self) -> str:
        return f"{self.gate} at {self.binding[:12]}" + (f": {self.reason}" if self.reason else "")


class GateApproved(GateDecided, frozen=True, kw_only=True):
    tag = "gate.approve"

    automatic: bool = False

    def actor(self, sender: Actor) -> Actor:
        return AUTO if self.automatic else sender


class GateRejected(GateDecided, frozen=True, kw_only=True):
    tag = "gate.reject"
