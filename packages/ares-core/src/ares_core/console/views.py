"""The shapes of the inbox, of an action's preview, and of the views of attempts and papers."""

from typing import Literal

from ares_core.attempts.budget import Usage
from ares_core.attempts.events import Status
from ares_core.attempts.views import AttemptSummary
from ares_core.final.views import Headline
from ares_core.gates.state import Change, Decision
from ares_core.ideas.state import Idea
from ares_core.investigation.rules import Metric
from ares_core.investigation.views import Exclusion, Interval, Sample
from ares_core.ledger.views import LogLine
from ares_core.paper.views import Source, Value
from ares_core.records import Record
from ares_core.study.state import StudyInfo

Kind = Literal["gate", "draft", "question", "plan", "finding", "skill", "paper", "attempt", "alert"]
Group = Literal["decision", "review", "candidate", "alert"]
Action = Literal[
    "gate.approve",
    "gate.reject",
    "screen.include",
    "screen.exclude",
    "draft.accept",
    "draft.reject",
    "decision.record",
    "finding.resolve",
    "skill.accept",
    "skill.reject",
    "skill.withdraw",
    "archive.confirm",
]


class Verb(Record, frozen=True, kw_only=True):
    id: Action
    label: str
    reason: Literal["optional", "required"] | None = None
    destructive: bool = False
    needs_pr: bool = False


class Item(Record, frozen=True, kw_only=True):
    """One thing that waits for a person."""

    kind: Kind
    group: Group
    target: str
    """What an action calls it."""
    title: str
    detail: str
    body: str | None = None
    """The longer text to read before deciding."""
    changes: tuple[Change, ...] = ()
    at: str
    verbs: tuple[Verb, ...]


class Inbox(Record, frozen=True, kw_only=True):
    study: StudyInfo
    items: tuple[Item, ...]
    totals: dict[Kind, int]
    """Of each kind that has any, counting those that `items` leaves out."""


class RegisteredStudy(Record, frozen=True, kw_only=True):
    id: str
    """From its path, since copies of a study share the id in their ledgers."""
    path: str
    inbox: Inbox | None
    unavailable: str | None = None
    """Why it cannot be read, and what to do."""
    since: str | None = None
    """When the registry last changed, for a study that has no time of its own to give."""


class Inboxes(Record, frozen=True, kw_only=True):
    studies: tuple[RegisteredStudy, ...]


class Acted(Record, frozen=True, kw_only=True):
    action: Action
    label: str
    preview: tuple[str, ...]
    changes: tuple[Change, ...]
    fingerprint: str
    done: bool
    message: str | None = None


class Found(Record, frozen=True, kw_only=True):
    attempts: tuple[AttemptSummary, ...]
    total: int
    offset: int
    limit: int
    remaining: int
    runs: tuple[str, ...]
    metrics: tuple[str, ...]
    """These two are of the whole study, whatever the filters."""


class OutputText(Record, frozen=True, kw_only=True):
    id: str
    name: str
    bytes: int
    sha256: str
    text: str | None
    """The end of the file, or null if that is not text."""
    tail_bytes: int


class Standing(Record, frozen=True, kw_only=True):
    commit: str
    label: str
    idea: str | None
    pairs: int
    failures: int
    mean: float | None
    delta: float | None
    interval: Interval | None
    reason: str
    best: float
    """The largest gain of an eligible candidate, among this one and those tried before it."""


class Standings(Record, frozen=True, kw_only=True):
    run: str
    metric: Metric
    confidence: float
    sandboxed: bool
    baseline: Standing
    candidates: tuple[Standing, ...]
    """In the order in which they were first queued."""
    leader: str | None
    """The commit that would win if the investigation closed now."""


class Side(Record, frozen=True, kw_only=True):
    commit: str
    label: str
    mean: float | None
    """On the seeds that both have."""


class SeedPair(Record, frozen=True, kw_only=True):
    seed: int
    candidate: Sample | None
    against: Sample | None
    gain: float | None


class SideBySide(Record, frozen=True, kw_only=True):
    run: str
    metric: Metric
    candidate: Side
    against: Side
    seeds: tuple[SeedPair, ...]
    delta: float | None
    interval: Interval | None
    confidence: float
    sandboxed: bool
    excluded: tuple[Exclusion, ...]


class CodeDifference(Record, frozen=True, kw_only=True):
    commit: str
    subject: str
    against: str | None
    relation: str | None
    """What `against` is to `commit`, in words, if ares chose it."""
    changes: tuple[Change, ...]
    """A file that is too large or is not text has no `diff`."""


class Trace(Record, frozen=True, kw_only=True):
    ref: str
    value: Value | None
    """Null for a table or figure."""
    labels: tuple[str, ...]
    source: Source
    attempts: tuple[AttemptSummary, ...]
    total: int
    """How many attempts it rests on. `attempts` may stop short of that."""


class PaperTrace(Record, frozen=True, kw_only=True):
    manuscript: str
    evidence_sha256: str
    current: bool
    traces: tuple[Trace, ...]
    html: str | None = None
    text: str | None = None


class Moment(Record, frozen=True, kw_only=True):
    """A study as it stood just after one event."""

    event: LogLine
    hash: str
    study: StudyInfo
    gates: dict[str, Decision]
    """The latest decision on each gate."""
    attempts: dict[Status, int]
    budget: Usage | None
    standings: Standings | None
    final: Headline | None
    final_is_current: bool
    ideas: tuple[Idea, ...]


class Written(Record, frozen=True, kw_only=True):
    path: str
    bytes: int
