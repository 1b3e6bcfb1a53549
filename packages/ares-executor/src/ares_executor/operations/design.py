import attrs

from ares_core.design.changes import decide_set
from ares_core.design.commands import (
    FinalSeedsResult,
    ProtocolResult,
    ReserveSeeds,
    SelectionResult,
    SetProtocol,
    SetSelection,
)
from ares_core.design.gate import DesignGate
from ares_core.design.protocol import protocol_hash
from ares_core.design.selection import Baseline
from ares_core.design.state import DOCUMENTS, FINAL_SEEDS, PROTOCOL, SELECTION, Design
from ares_core.gates.state import GateState
from ares_core.inputs.rules import is_commit_id
from ares_core.inputs.structuring import unstructure
from ares_core.records import StudyFile
from ares_core.refusal import Refusal
from ares_core.study.state import require_experiment
from ares_core.trees import TreeFile
from ares_executor.folder.task import task_files
from ares_executor.session import Session


def design_gate(session: Session, *, approving: bool = False) -> DesignGate:
    gate = gate_on_disk(session, staging=approving)
    if not approving:
        return gate
    if gate.protocol and (gate.protocol.data or gate.protocol.known_bad):
        from ares_executor.operations.readiness import examine

        return examine(session, gate, gate.protocol)[0]
    return DesignGate(gate.documents, gate.task, data=())


def gate_on_disk(session: Session, *, staging: bool) -> DesignGate:
    texts = {path: session.read_text(path) for path in DOCUMENTS.values()}
    task = []
    for name, stat in task_files(session.root):
        path = f"{session.root}/task/{name}"
        digest = session.fingerprints.sha256(path, stat)
        if staging and not session.blobs.has(digest):
            with open(path, "rb") as file:
                digest = session.blobs.stage_stream(file)
        task.append(TreeFile(path=name, sha256=digest))
    return DesignGate({path: text for path, text in texts.items() if text is not None}, task)


def set_protocol(session: Session, command: SetProtocol) -> ProtocolResult:
    require_experiment(session.state)
    if not (session.root / "task").is_dir():
        raise Refusal(
            "bad_task",
            "The study has no task/ folder.",
            "Write task/task.md and task/evaluator/, then set the protocol.",
        )
    changed, gate = _set(session, PROTOCOL, command.protocol)
    return ProtocolResult(
        protocol=unstructure(command.protocol),
        protocol_hash=protocol_hash(command.protocol),
        changed=changed,
        gate=gate,
    )


def set_selection(session: Session, command: SetSelection) -> SelectionResult:
    require_experiment(session.state)
    commit = command.selection.baseline.commit
    if is_commit_id(commit.lower()) and command.repo is None:
        commit = commit.lower()
    else:
        from ares_executor.sources import find_commits

        (found,) = find_commits(session, command.repo, [commit], place="baseline.commit")
        commit = found.id
    selection = attrs.evolve(command.selection, baseline=Baseline(commit=commit))
    changed, gate = _set(session, SELECTION, selection)
    return SelectionResult(
        selection=unstructure(selection) | {"alpha": selection.alpha},
        sha256=session.state[Design].documents[SELECTION].sha256,
        changed=changed,
        gate=gate,
    )


def reserve_seeds(session: Session, command: ReserveSeeds) -> FinalSeedsResult:
    require_experiment(session.state)
    changed, gate = _set(session, FINAL_SEEDS, command.final)
    return FinalSeedsResult(
        final=unstructure(command.final),
        sha256=session.state[Design].documents[FINAL_SEEDS].sha256,
        changed=changed,
        gate=gate,
    )


def _set(session: Session, path: str, document: object) -> tuple[bool, GateState]:
    task_files(session.root)  # A task that cannot be sealed is refused before anything is written.
    events = session.commit(
        lambda state: decide_set(state, path, document, session.read_text(path))
    )
    if not events and session.read_text(path) != (text := session.state[Design].text(path) or ""):
        session.store.publish(StudyFile(path, lambda _: text.encode(), editable=True))
    return bool(events), design_gate(session).view(session.state)
