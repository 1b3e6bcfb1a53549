from pathlib import Path

import attrs

from ares_core.inputs.fields import Command, field
from ares_core.inputs.rules import Text
from ares_core.records import Record
from ares_core.study.events import Autonomy, Mode
from ares_core.study.state import StudyInfo


class Created(Record, frozen=True, kw_only=True):
    created: str
    study: StudyInfo


@attrs.frozen(kw_only=True)
class InitStudy(Command[Created]):
    dir: Path = field("The folder for the study.", positional=True, key="study")
    question: str = field("The question that the study asks.", Text(2000))
    mode: Mode = field(
        "A survey reviews literature; an experiment also runs code.", default="survey"
    )
    autonomy: Autonomy = field(
        "With `auto`, a pending gate is approved when a command needs it.", default="gates"
    )
