from pathlib import Path

import attrs

from ares_core.gates.policy import Approvers
from ares_core.gates.state import GateState
from ares_core.gates.views import Authorization, GatePolicy
from ares_core.inputs.fields import Command, field
from ares_core.inputs.rules import Items, Pattern, Range, Text

_GATE = "The gate, as `ares gate list` names it."
_NAME = Pattern(r"[^\s:](?:[^\r\n:]{0,126}[^\s:])?", "a name of 1 to 128 characters, with no colon")


@attrs.frozen(kw_only=True)
class ListGates(Command[list[GateState]]):
    pass


@attrs.frozen(kw_only=True)
class ApproveGate(Command[GateState]):
    gate: str = field(_GATE, Text(200), positional=True)
    reason: str | None = field("Why, for the record.", Text(500), default=None)
    approver: str | None = field(
        "Your name, for a gate that needs several approvers or named ones.",
        _NAME,
        default=None,
        flag="as",
        metavar="NAME",
    )


@attrs.frozen(kw_only=True)
class RejectGate(Command[GateState]):
    gate: str = field(_GATE, Text(200), positional=True)
    reason: str = field("Why, for the record.", Text(500))


@attrs.frozen(kw_only=True)
class SetPolicy(Command[GatePolicy]):
    gate: str | None = field(
        f"{_GATE} Leave it out for every gate.", Text(200), default=None, positional=True
    )
    approvers: Approvers | None = field("With `person`, agents cannot approve.", default=None)
    approvals: int | None = field(
        "How many different approvers are needed.", Range(1, 100), default=None
    )
    reviewer: tuple[str, ...] = field(
        "Count only these approvers: a person's name, or `agent:ID`.",
        Items(0, 100, Text(128)),
        default=(),
        repeatable=True,
        metavar="NAME",
    )
    fingerprint: Path | None = field(
        "The environment that approvals cover: a JSON object of strings.", default=None
    )
    reset: bool = field("Start from no policy, in place of the present one.", default=False)


@attrs.frozen(kw_only=True)
class CheckGate(Command[Authorization]):
    gate: str = field(_GATE, Text(200), positional=True)
    fingerprint: Path | None = field(
        "The environment as it is now, if the gate's policy names one.", default=None
    )
