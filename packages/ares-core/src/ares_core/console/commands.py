from pathlib import Path
from typing import Any, Literal

import attrs

from ares_core.attempts.commands import ID_HELP
from ares_core.attempts.events import Status
from ares_core.console import views
from ares_core.inputs.fields import Command, field
from ares_core.inputs.rules import NAME, Items, Pattern, Range, Text

Registry = dict[str, Any]
_CANDIDATE = "A label, or the start of a commit id."


def _person(help: str) -> Any:
    return field(help, Text(128), default=None, flag="as", metavar="NAME")


@attrs.frozen(kw_only=True)
class AddStudy(Command[Registry]):
    dir: Path = field("The study's folder.", positional=True, key="study")


@attrs.frozen(kw_only=True)
class RemoveStudy(Command[Registry]):
    dir: Path = field(
        "The folder as it is listed. It need not exist.", positional=True, key="study"
    )


@attrs.frozen(kw_only=True)
class ListStudies(Command[Registry]):
    pass


@attrs.frozen(kw_only=True)
class ShowInboxes(Command[views.Inboxes]):
    limit: int = field("The most items of one kind in a study.", Range(0, 500), default=20)


@attrs.frozen(kw_only=True)
class ShowInbox(Command[views.Inbox]):
    limit: int = field("The most items of one kind.", Range(0, 500), default=20)


@attrs.frozen(kw_only=True)
class Act(Command[views.Acted]):
    action: views.Action = field("What to do.", positional=True)
    target: tuple[str, ...] = field(
        "The item, as `ares inbox` names it. Only papers may be several.",
        Items(0, 500, Text(500), distinct=True),
        default=(),
        repeatable=True,
    )
    reason: str | None = field("Why, or the answer to a question.", Text(4000), default=None)
    pr: str | None = field(
        "The pull request that takes a skill in.", Text(2100), default=None, metavar="URL"
    )
    person: str | None = _person("Your name, for the record. An agent is recorded as itself.")
    confirm: str | None = field(
        "The fingerprint that the preview gave. Without it, nothing is written.",
        Pattern(r"[0-9a-f]{64}", "the 64 hex digits that the preview gave"),
        default=None,
        metavar="FINGERPRINT",
    )


@attrs.frozen(kw_only=True)
class SearchAttempts(Command[views.Found]):
    match: str | None = field(
        "Only those whose label holds this, or whose id or commit starts with it.",
        Text(128),
        default=None,
    )
    run: str | None = field("Only this run.", NAME, default=None)
    status: Status | None = field("Only this status.", default=None)
    seed: int | None = field("Only this seed.", default=None)
    sort: str = field(
        "`queued`, `label`, `run`, `seed`, `status`, `seconds` or `metric.NAME`.",
        Text(200),
        default="queued",
    )
    order: Literal["descending", "ascending"] = field(
        "Attempts without the value come last either way.", default="descending"
    )
    limit: int = field("The size of a page.", Range(1, 200), default=50)
    offset: int = field("How many attempts to skip.", Range(0), default=0)


@attrs.frozen(kw_only=True)
class ShowOutput(Command[views.OutputText]):
    id: str = field(ID_HELP, Text(64), positional=True)
    name: str = field("The output, such as `result/metrics.json`.", Text(4096), positional=True)


@attrs.frozen(kw_only=True)
class ListStandings(Command[views.Standings]):
    pass


@attrs.frozen(kw_only=True)
class CompareCandidates(Command[views.SideBySide]):
    candidate: str = field(_CANDIDATE, Text(128), positional=True)
    against: str | None = field(f"{_CANDIDATE} Default: the baseline.", Text(128), default=None)


@attrs.frozen(kw_only=True)
class DiffCandidate(Command[views.CodeDifference]):
    candidate: str = field(_CANDIDATE, Text(128), positional=True)
    against: str | None = field(
        f"{_CANDIDATE} Default: the commit before it among the ideas, or else the baseline.",
        Text(128),
        default=None,
    )


@attrs.frozen(kw_only=True)
class TracePaper(Command[views.PaperTrace]):
    ref: str | None = field("Only this reference, such as `final.delta`.", Text(500), default=None)
    most: int = field("The most attempts to list for each.", Range(0, 10_000), default=40)
    content: bool = field("Add the built paper, as text and as HTML.", default=False)


@attrs.frozen(kw_only=True)
class ShowMoment(Command[views.Moment]):
    event: int = field("Its line in `ares log`.", Range(1), positional=True)


@attrs.frozen(kw_only=True)
class ServeConsole(Command[None]):
    dir: Path | None = field(
        "A study. Default: the registered ones, or else the one that you are in.",
        default=None,
        positional=True,
    )
    open: bool = field("Open the link in a browser.", default=True)
    port: int = field("The port on 127.0.0.1. With 0, any free one.", Range(0, 65_535), default=0)
    read_only: bool = field("Refuse every action.", default=False)
    person: str | None = _person(
        "Your name, for the record and for gates that name their approvers."
    )


@attrs.frozen(kw_only=True)
class WriteReport(Command[views.Written]):
    out: Path = field("The HTML file to write.", metavar="FILE")
    logs: bool = field("Add the ends of the logs, which may hold private text.", default=False)
    overwrite: bool = field("Replace the file if it exists.", default=False)
