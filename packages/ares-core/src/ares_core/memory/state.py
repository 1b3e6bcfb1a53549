from collections.abc import Iterator
from typing import Literal

from msgspec.structs import asdict, replace

from ares_core.inputs.fields import checked
from ares_core.inputs.rules import NAME
from ares_core.ledger.entries import Entry
from ares_core.ledger.state import Projection
from ares_core.memory.events import ArchiveExported, Choice, Procedure, SkillDecided, SkillProposed
from ares_core.records import Actor, Record, StudyFile

Standing = Literal["proposed", "accepted", "rejected", "withdrawn"]
_AFTER: dict[Choice, Standing] = {
    "accept": "accepted",
    "reject": "rejected",
    "withdraw": "withdrawn",
}


class SkillDecision(Record, frozen=True, kw_only=True):
    action: Choice
    reason: str
    pr: str | None = None
    actor: Actor
    at: str


class Skill(Procedure, frozen=True, kw_only=True):
    skill_proposal: int
    state: Standing
    sha256: str
    actor: Actor
    at: str
    decision: SkillDecision | None = None


class Skills(Projection):
    reads = (SkillProposed, SkillDecided)

    by_name: dict[str, Skill] = {}

    def evolve(self, event: SkillProposed | SkillDecided, entry: Entry) -> None:
        if isinstance(event, SkillProposed):
            self.by_name[event.proposal.name] = Skill(
                **asdict(event.proposal),
                skill_proposal=event.skill_proposal,
                state="proposed",
                sha256=event.sha256,
                actor=entry.actor,
                at=entry.at,
            )
            return
        decision = SkillDecision(
            action=event.decision, reason=event.reason, pr=event.pr, actor=entry.actor, at=entry.at
        )
        skill = self.by_name[event.name]
        self.by_name[event.name] = replace(skill, state=_AFTER[event.decision], decision=decision)


class Exports(Projection):
    reads = (ArchiveExported,)

    in_amem: dict[str, str] = {}
    """Note ids, by the note's hash. amem cannot be asked, as the built-in store can."""

    def evolve(self, event: ArchiveExported, entry: Entry) -> None:
        if event.store == "amem":
            self.in_amem |= {note.sha256: note.id for note in event.notes}


def markdown(procedure: Procedure) -> bytes:
    def items(texts: tuple[str, ...]) -> str:
        return "\n".join("- " + text.replace("\n", "\n  ") for text in texts)

    blocks = (
        f"---\nskillProposal: 1\nname: {procedure.name}\n---",
        f"# {procedure.name}",
        procedure.summary,
        "## Steps",
        items(procedure.steps),
        "## Evidence",
        items(procedure.evidence),
    )
    return ("\n\n".join(blocks) + "\n").encode()


def path_of(name: str) -> str:
    return f"proposals/skills/{checked('name', name, str, NAME)}.md"


def files(entry: Entry) -> Iterator[StudyFile]:
    procedure = entry.event(SkillProposed).proposal
    yield StudyFile(path_of(procedure.name), lambda _: markdown(procedure))
