from typing import Literal

from ares_core.gates.policy import Policy
from ares_core.gates.state import Unmet
from ares_core.records import Record, Result

Verdict = Literal["authorized", "missing_plan_hash"] | Unmet


class GatePolicy(Record, frozen=True, kw_only=True):
    gate: str | None
    """Null for the policy of every gate."""
    policy: Policy
    changed: bool


class Mismatch(Record, frozen=True, kw_only=True):
    key: str
    approved: str | None
    observed: str | None


class Authorization(Result, frozen=True, kw_only=True):
    gate: str
    passed: bool
    verdict: Verdict
    message: str
    binding: str | None
    approvers: tuple[str, ...]
    approvals_needed: int
    differences: tuple[Mismatch, ...]

    def failed(self) -> bool:
        return not self.passed
