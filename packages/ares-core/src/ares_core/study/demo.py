from pathlib import Path

import attrs

from ares_core.final.views import FinalResult
from ares_core.inputs.fields import Command, field
from ares_core.investigation.views import Investigation
from ares_core.records import Record


class Demo(Record, frozen=True, kw_only=True):
    study: str
    question: str
    investigation: Investigation
    final: FinalResult
    notes: dict[str, str]
    """What each branch is, and what became of those that went wrong."""
    paper: str


@attrs.frozen(kw_only=True)
class RunDemo(Command[Demo]):
    dir: Path = field(
        "The folder for the study; ares-demo by default. If it is in use, a new one is made.",
        default=Path("ares-demo"),
        positional=True,
    )
