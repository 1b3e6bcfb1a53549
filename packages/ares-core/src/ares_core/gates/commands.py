import attrs

from ares_core.gates.state import GateState
from ares_core.inputs.fields import Command, field
from ares_core.inputs.rules import Text

_GATE = "The gate, as `ares gate list` names it."


@attrs.frozen(kw_only=True)
class ListGates(Command[list[GateState]]):
    pass


@attrs.frozen(kw_only=True)
class ApproveGate(Command[GateState]):
    gate: str = field(_GATE, Text(200), positional=True)
    reason: str | None = field("Why, for the record.", Text(500), default=None)


@attrs.frozen(kw_only=True)
class RejectGate(Command[GateState]):
    gate: str = field(_GATE, Text(200), positional=True)
    reason: str = field("Why, for the record.", Text(500))
