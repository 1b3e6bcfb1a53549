from collections.abc import Iterable

from ares_core.design.executor import Executor
from ares_core.records import Event
from ares_core.trees import TreeFile


class DocumentSet(Event, frozen=True, kw_only=True):
    """A design document was recorded. The gate binds its exact text, so that is what is kept."""

    sha256: str
    text: str


class ProtocolSet(DocumentSet, frozen=True, kw_only=True):
    tag = "protocol.set"

    protocol_hash: str

    def describe(self) -> str:
        return f"protocol {self.protocol_hash[:12]}"


class SelectionSet(DocumentSet, frozen=True, kw_only=True):
    tag = "selection.set"

    run: str
    metric: str

    def describe(self) -> str:
        return f"run {self.run} is judged by {self.metric}"


class FinalSeedsSet(DocumentSet, frozen=True, kw_only=True):
    tag = "final.seeds.set"

    seeds: tuple[int, ...]

    def describe(self) -> str:
        return f"reserved {', '.join(map(str, self.seeds))}"


class TaskSealed(Event, frozen=True, kw_only=True):
    """The files of task/ were stored as blobs. Attempts run these, never the folder."""

    tag = "task.sealed"

    tree_hash: str
    files: tuple[TreeFile, ...]

    def describe(self) -> str:
        return f"{len(self.files)} files, tree {self.tree_hash[:12]}"

    def blobs(self) -> Iterable[str]:
        return (file.sha256 for file in self.files)


class ExecutorSet(Event, frozen=True, kw_only=True):
    tag = "executor.set"

    executor: Executor

    def describe(self) -> str:
        label = "" if self.executor.sandboxed else ", unsandboxed"
        return f"{self.executor.kind}, {self.executor.runtime} runtime{label}"
