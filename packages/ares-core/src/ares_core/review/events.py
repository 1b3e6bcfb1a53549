from typing import Literal

from ares_core.records import Event, Record

FindingKind = Literal[
    "contradiction", "unsupported-claim", "number", "citation", "method", "clarity", "other"
]
Support = Literal["supported", "partly", "unsupported", "contradicted"]


class Reviewer(Record, frozen=True, kw_only=True):
    id: str
    model_family: str


class Checklist(Record, frozen=True, kw_only=True):
    negative_results: bool
    denominators: bool
    limitations: bool
    reproducibility: bool


class Objection(Record, frozen=True, kw_only=True):
    id: str
    kind: FindingKind
    location: str
    text: str
    blocking: bool


class Judgement(Record, frozen=True, kw_only=True):
    """Whether a claim's passage supports it."""

    id: str
    verdict: Support
    note: str | None = None


class Assessment(Record, frozen=True, kw_only=True):
    rubric: str
    rubric_sha256: str
    scores: dict[str, float]
    sections: dict[str, str]
    score: float
    """The weighted mean."""
    highest: int
    decision: str


class Report(Record, frozen=True, kw_only=True):
    v: int
    reviewer: Reviewer
    build_sha256: str
    checklist: Checklist
    findings: tuple[Objection, ...]
    claims: tuple[Judgement, ...] = ()
    assessment: Assessment | None = None


class ReviewAdded(Event, frozen=True, kw_only=True):
    tag = "review.added"

    id: str
    review: Report

    def describe(self) -> str:
        review = self.review
        blocking = sum(each.blocking for each in review.findings)
        return f"{self.id} by {review.reviewer.id}: {blocking} blocking of {len(review.findings)}"


class FindingResolved(Event, frozen=True, kw_only=True):
    tag = "review.resolved"

    review_id: str
    finding_id: str
    build_sha256: str
    reason: str

    def describe(self) -> str:
        return f"{self.review_id}/{self.finding_id}: {self.reason}"
