from typing import Literal

import attrs

from ares_core.inputs.fields import Command, field
from ares_core.inputs.rules import Range, Text
from ares_core.paper.views import BuildResult, BuildSummary, Drafted, PaperCheck, References

_MANUSCRIPT = (
    "A .md or .tex file in the study's paper/ folder. Without it: the one last built, or else "
    "manuscript.md or manuscript.tex."
)


@attrs.frozen(kw_only=True)
class CheckPaper(Command[PaperCheck]):
    manuscript: str | None = field(_MANUSCRIPT, Text(500), default=None, metavar="NAME")


@attrs.frozen(kw_only=True)
class BuildPaper(Command[BuildResult]):
    manuscript: str | None = field(_MANUSCRIPT, Text(500), default=None, metavar="NAME")
    pdf: bool = field("Typeset a Markdown manuscript as PDF too.", default=True)


@attrs.frozen(kw_only=True)
class ListReferences(Command[References]):
    match: str | None = field("Only references that contain this.", Text(200), default=None)
    most: int = field("How many to list.", Range(1, 1_000_000), default=2000)


@attrs.frozen(kw_only=True)
class DraftPaper(Command[Drafted]):
    format: Literal["markdown", "latex"] = field("The manuscript's language.", default="markdown")


@attrs.frozen(kw_only=True)
class ListBuilds(Command[list[BuildSummary]]):
    pass
