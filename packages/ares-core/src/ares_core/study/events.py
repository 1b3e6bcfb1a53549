from typing import Literal

from ares_core.records import Event

Mode = Literal["survey", "experiment"]
Autonomy = Literal["gates", "auto"]


class StudyCreated(Event, frozen=True, kw_only=True):
    tag = "study.init"

    id: str
    question: str
    mode: Mode
    autonomy: Autonomy
    created_at: str

    def describe(self) -> str:
        return f"{self.mode}: {self.question}"
