"""The design as it lies in the study folder."""

from ares_core.design.gate import DesignGate
from ares_core.design.state import DOCUMENTS
from ares_core.trees import TreeFile
from ares_executor.folder.task import task_files
from ares_executor.session import Session


def design_gate(session: Session, *, approving: bool = False) -> DesignGate:
    gate = gate_on_disk(session, staging=approving)
    if not approving:
        return gate
    protocol = gate.protocol(session.state)
    if protocol and (protocol.data or protocol.known_bad):
        from ares_executor.attempts.readiness import examine

        return examine(session, gate, protocol)[0]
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
