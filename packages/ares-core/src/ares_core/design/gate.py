"""The design gate binds the design documents and the task, as they are in the study folder."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from ares_core.canonical import compact, sha256
from ares_core.design.changes import record_documents
from ares_core.design.events import TaskSealed
from ares_core.design.state import DOCUMENTS, FINAL_SEEDS, PROTOCOL, SELECTION, Design
from ares_core.gates.decisions import Gate
from ares_core.gates.documents import document_change
from ares_core.gates.state import Change
from ares_core.ledger.state import State
from ares_core.records import Event
from ares_core.refusal import Refusal
from ares_core.trees import TreeFile, in_order, tree_hash

EVALUATOR = "evaluator/"


class DesignGate(Gate):
    name = "design"
    prerequisite = "Set a protocol first: `ares protocol --file FILE`."

    def __init__(self, documents: Mapping[str, str], task: Sequence[TreeFile]) -> None:
        self.documents = documents
        self.task = in_order(task)

    @classmethod
    def as_recorded(cls, state: State) -> "DesignGate":
        """The gate of a study that is known by its ledger alone."""
        design = state[Design]
        return cls({path: each.text for path, each in design.documents.items()}, design.task)

    def binding(self, state: State) -> str | None:
        recorded = state[Design].documents
        if PROTOCOL not in self.documents and PROTOCOL not in recorded:
            return None
        # A deleted document binds as empty. Leaving it out could revive an older approval.
        protocol, *others = (
            sha256(self.documents.get(path, ""))
            for path in (PROTOCOL, SELECTION, FINAL_SEEDS)
            if path in self.documents or path in recorded
        )
        return sha256(compact([protocol, tree_hash(self.task), *others]))

    def before_approval(self, state: State) -> list[Event]:
        design = state[Design]
        for path in design.documents.keys() - self.documents.keys():
            raise Refusal(
                "document_missing",
                f"{path} was deleted, and a recorded design document cannot be withdrawn.",
                "Restore it with `ares verify --repair`, or set a new one.",
            )
        events = record_documents(state, self.documents)
        if self.task != design.task:
            events.append(TaskSealed(tree_hash=tree_hash(self.task), files=self.task))
        return events

    def changes(self, state: State) -> list[Change]:
        design = state[Design]
        changes = [
            change
            for path in DOCUMENTS.values()
            if (change := document_change(path, design.text(path), self.documents.get(path)))
        ]
        before = {file.path: file.sha256 for file in design.task}
        after = {file.path: file.sha256 for file in self.task}
        for path in sorted(before | after):
            if path not in after:
                changes.append(Change(path=f"task/{path}", change="removed"))
            elif path not in before:
                changes.append(Change(path=f"task/{path}", change="added"))
            elif before[path] != after[path]:
                changes.append(Change(path=f"task/{path}", change="edited"))
        return changes


def evaluator_files(task: Sequence[TreeFile]) -> tuple[TreeFile, ...]:
    """What the evaluator's stage sees. Every file may be run, since modes are outside the seal."""
    return tuple(
        replace(file, path=file.path.removeprefix(EVALUATOR), kind="program")
        for file in task
        if file.path.startswith(EVALUATOR)
    )
