from typing import Literal

from ares_core.records import Event

Mode = Literal["survey", "experiment"]
Autonomy = Literal["gates", "auto", "copilot", "step"]


class StudyCreated(Event, frozen=True, kw_only=True):
    tag = "study.init"

    id: str
    question: str
    mode: Mode
    autonomy: Autonomy
    created_at: str

    def describe(self) -> str:
        return f"{self.mode}: {self.question}"


class AutonomySet(Event, frozen=True, kw_only=True):
    tag = "study.autonomy"

    autonomy: Autonomy
    reason: str | None = None

    def describe(self) -> str:
        return f"{self.autonomy}: {self.reason}" if self.reason else self.autonomy
