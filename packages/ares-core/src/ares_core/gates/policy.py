"""Whose approval counts, how many are needed, and for which environment.

Without a policy, the latest decision by anyone settles a gate. A policy only ever asks for more.
"""

from typing import Literal

from ares_core.records import Actor, Record
from ares_core.wording import counted

Approvers = Literal["anyone", "person"]

EVERY_GATE = "*"
UNNAMED = "person"


class Policy(Record, frozen=True, kw_only=True):
    approvers: Approvers = "anyone"
    approvals: int = 1
    reviewers: tuple[str, ...] = ()
    """When there are any, only they count."""
    fingerprint: dict[str, str] | None = None
    """The environment that the approvals cover."""

    def objection(self, actor: Actor, approver: str) -> str | None:
        """Why this approval does not count, as the end of a sentence about the gate."""
        if actor.kind == "auto" and self != NO_POLICY:
            return "has a policy, so it is never approved automatically"
        if actor.kind != "person" and self.approvers == "person":
            return f"needs a person's approval, and this is {actor}"
        if self.reviewers and approver not in self.reviewers:
            return f"counts only approvals by {', '.join(self.reviewers)}"
        if self.approvals > 1 and approver == UNNAMED:
            return f"needs {self.approvals} different approvers, so each must give a name"
        return None

    def under(self, general: "Policy") -> "Policy":
        """A gate's own policy, with whatever the policy for every gate adds."""
        return Policy(
            approvers="person" if general.approvers == "person" else self.approvers,
            approvals=max(self.approvals, general.approvals),
            reviewers=self.reviewers,
            fingerprint=self.fingerprint,
        )

    def is_as_strict_as(self, other: "Policy") -> bool:
        no_new_reviewer = bool(self.reviewers) and set(self.reviewers) <= set(other.reviewers)
        return (
            self.under(other) == self
            and (not other.reviewers or no_new_reviewer)
            and other.fingerprint in (None, self.fingerprint)
        )

    def __str__(self) -> str:
        who = ", ".join(self.reviewers) or {"anyone": "anyone", "person": "people"}[self.approvers]
        place = ", for one environment" if self.fingerprint else ""
        return f"{counted(self.approvals, 'approval')} from {who}{place}"


NO_POLICY = Policy()


def approver_of(actor: Actor, name: str | None) -> str:
    """Who counts as one approver. An agent is known by its id, and cannot choose a name."""
    return ((actor.id or name or UNNAMED) if actor.kind == "person" else str(actor)).casefold()
