import re

import attrs

from ares_core.inputs.fields import Command, Invalid, field
from ares_core.inputs.rules import NAME, Items, Pattern, Range, Text
from ares_core.memory.events import Choice
from ares_core.memory.state import Skill
from ares_core.memory.views import Archive, Lessons

MAX_SKILL_BYTES = 16 * 1024

_REFERENCE = Pattern(
    r"[0-9a-f]{32}|ares:[A-Za-z0-9_-]+/\S+",
    "a note's id of 32 hex digits, or a reference such as `ares:STUDY-ID/run:final`",
)
_URL = r"https?://[^\s/\\?#@]+(?:[/?#]\S{0,2000})?"


@attrs.frozen(kw_only=True)
class FindLessons(Command[Lessons]):
    intent: str | None = field(
        "What you are about to do. Default: the study's question.",
        Text(1000),
        default=None,
        flag="for",
        key="for",
    )
    half_life: float = field(
        "The age at which a lesson's score is halved.", Range(1, 3650), default=180, metavar="DAYS"
    )
    limit: int = field("The most lessons to give.", Range(1, 50), default=50)


@attrs.frozen(kw_only=True)
class ArchiveStudy(Command[Archive]):
    confirm: str | None = field(
        "The fingerprint that the preview gave. Without it, nothing is written.",
        Pattern(r"[0-9a-f]{64}", "the 64 hex digits that the preview gave"),
        default=None,
        metavar="FINGERPRINT",
    )


@attrs.frozen(kw_only=True)
class NewSkill:
    name: str = field("A short name of its own.", NAME)
    summary: str = field("What it achieves, and when to use it.", Text(MAX_SKILL_BYTES))
    steps: tuple[str, ...] = field("What to do.", Items(1, 4096, Text(MAX_SKILL_BYTES)))
    evidence: tuple[str, ...] = field(
        "What shows that it works: ids of notes, or `ares:STUDY-ID/...` references.",
        Items(1, 64, _REFERENCE),
    )


@attrs.frozen(kw_only=True)
class ProposeSkill(Command[Skill]):
    proposal: NewSkill = field("The skill.")


@attrs.frozen(kw_only=True)
class DecideSkill(Command[Skill]):
    name: str = field("The skill.", NAME, positional=True)
    decision: Choice = field("Each of these is final.", positional=True)
    reason: str = field("Why, for the record.", Text(MAX_SKILL_BYTES))
    pr: str | None = field(
        "The pull request that takes the skill in, which `accept` needs. It is not opened.",
        default=None,
        metavar="URL",
    )

    def __attrs_post_init__(self) -> None:
        if self.decision == "accept" and self.pr is None:
            raise Invalid("pr", "is needed to accept a skill", "Add `--pr URL`.")
        # A rule on the field would repeat the credentials in its refusal.
        if self.pr is not None and not re.fullmatch(_URL, self.pr):
            raise Invalid("pr", "must be an http or https address without credentials")


@attrs.frozen(kw_only=True)
class ListSkills(Command[list[Skill]]):
    pass
