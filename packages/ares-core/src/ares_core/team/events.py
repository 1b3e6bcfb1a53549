from ares_core.records import Event


class QuestionRaised(Event, frozen=True, kw_only=True):
    tag = "decision.pending"

    id: str
    question: str

    def describe(self) -> str:
        return f"{self.id}: {self.question}"


class DecisionRecorded(Event, frozen=True, kw_only=True):
    tag = "decision.recorded"

    id: str
    decision: str
    resolves: str | None = None
    by: str | None = None

    def describe(self) -> str:
        answers = f" answers {self.resolves}" if self.resolves else ""
        return f"{self.id}{answers}: {self.decision}"
