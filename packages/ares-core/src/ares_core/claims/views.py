from ares_core.claims.events import ClaimRecorded
from ares_core.records import Record
from ares_core.review.events import Support


class Opinion(Record, frozen=True, kw_only=True):
    review_id: str
    reviewer: str
    verdict: Support
    note: str | None = None


class JudgedClaim(ClaimRecorded, frozen=True, kw_only=True):
    judgements: tuple[Opinion, ...]
