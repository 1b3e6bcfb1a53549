from pathlib import Path
from typing import Any

import attrs

from ares_core.design.executor import Executor, Isolation, Kind, Runtime
from ares_core.design.protocol import Protocol
from ares_core.design.selection import FinalSeeds, Selection
from ares_core.gates.state import GateState
from ares_core.inputs.fields import Command, Invalid, field
from ares_core.inputs.rules import Items
from ares_core.records import Record


class ProtocolResult(Record, frozen=True, kw_only=True):
    protocol: dict[str, Any]
    protocol_hash: str
    changed: bool
    gate: GateState


class SelectionResult(Record, frozen=True, kw_only=True):
    selection: dict[str, Any]
    sha256: str
    changed: bool
    gate: GateState


class FinalSeedsResult(Record, frozen=True, kw_only=True):
    final: dict[str, Any]
    sha256: str
    changed: bool
    gate: GateState


class ImageCheck(Record, frozen=True, kw_only=True):
    image: str
    available: bool


class ExecutorCheck(Record, frozen=True, kw_only=True):
    executor: Executor
    server_version: str
    user: str
    images: tuple[ImageCheck, ...]
    pull: str


@attrs.frozen(kw_only=True)
class SetProtocol(Command[ProtocolResult]):
    protocol: Protocol = field("The protocol.")


@attrs.frozen(kw_only=True)
class SetSelection(Command[SelectionResult]):
    selection: Selection = field("The selection rule.")
    repo: Path | None = field("The git repository that holds the baseline.", default=None)


@attrs.frozen(kw_only=True)
class ReserveSeeds(Command[FinalSeedsResult]):
    final: FinalSeeds = field("The seeds to reserve.")


@attrs.frozen(kw_only=True)
class SetExecutor(Command[Executor]):
    kind: Kind = field("The machine that runs attempts.", default="local")
    runtime: Runtime = field(
        "`docker` runs the protocol's images; `process` runs the machine's own programs.",
        default="docker",
    )
    isolation: Isolation = field(
        "`none` is for machines without bubblewrap. Results are then labelled unsandboxed.",
        default="sandbox",
    )
    workdir: Path | None = field(
        "A private folder for outputs and logs. Default: ~/.local/state/ares/work.", default=None
    )
    environment: tuple[Path, ...] = field(
        "A virtualenv, conda environment or other folder of programs for the process runtime. "
        "Stages may read it, and its bin/ leads their PATH.",
        Items(0, 32),
        default=(),
        repeatable=True,
    )

    def __attrs_post_init__(self) -> None:
        if self.runtime == "docker" and (self.isolation == "none" or self.environment):
            place = "environment" if self.environment else "isolation"
            raise Invalid(place, "does not apply to Docker", "Add `--runtime process`.")


@attrs.frozen(kw_only=True)
class CheckExecutor(Command[ExecutorCheck]):
    pass
