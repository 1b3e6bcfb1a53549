"""What every runtime promises, and the steps that they share.

`run` may be called again for the same stage, by any process and at any time: it launches the stage
at most once, and otherwise finds it. A stage that fails is a result. A machine that cannot be
reached is an `ExecutorError`, and the caller tries again.
"""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from ares_core.attempts.metrics import MAX_METRICS_BYTES
from ares_core.attempts.receipts import Fault, Receipt
from ares_core.attempts.scheduling import Capacity
from ares_core.attempts.stages import StagePlan, log_path
from ares_core.design.executor import Executor
from ares_core.design.protocol import Protocol
from ares_core.inputs.structuring import unstructure
from ares_core.records import Record
from ares_executor.machines import ExecutorError, Machine
from ares_executor.onsite import host, stages


class Survey(Record, frozen=True, kw_only=True):
    """An executor that is ready for a protocol."""

    version: str
    user: str
    images: tuple[str, ...] = ()
    environment: str | None = None
    hardware: str | None = None


class Ending(Record, frozen=True, kw_only=True):
    """With neither a receipt nor a fault, the stage was lost."""

    receipt: Receipt | None = None
    fault: Fault | None = None
    stderr_tail: str = ""
    metrics_file: str | None = None
    """Its bytes, as Latin-1."""


class Runtime(ABC):
    def __init__(self, executor: Executor, machine: Machine, study: Path) -> None:
        self.executor = executor
        self.machine = machine
        self.study = study

    async def survey(self, protocol: Protocol | None) -> Survey:
        """Raise `ExecutorError`, with the fix, unless stages of `protocol` can start."""
        await self.machine.call(
            host.prepare_workdir, self.executor.workdir, self.executor.sandboxed
        )
        wanted = protocol.limits.gpus if protocol else 0
        if wanted and wanted > (found := len((await self.capacity()).gpus)):
            raise ExecutorError(
                f"`limits.gpus` is {wanted}, and the executor has {found}.",
                "Lower it, or choose another executor.",
            )
        ready = await self._survey(protocol)
        if protocol and protocol.is_timed:
            return replace(ready, hardware=await self.machine.call(host.hardware))
        return ready

    async def capacity(self) -> Capacity:
        return msgspec.convert(await self.machine.call(host.capacity), Capacity)

    async def is_new(self, plan: StagePlan) -> bool:
        """Whether the stage has yet to be launched."""
        return await self.machine.call(stages.state, control_folder(plan)) == "new"

    @abstractmethod
    async def run(self, plan: StagePlan) -> Ending:
        """Launch the stage if that never happened, and wait for its end."""

    async def cancel(self, plan: StagePlan) -> None:
        """End the stage's whole process tree, or keep it from starting. `run` reports the end."""
        await self.machine.call(stages.cancel, control_folder(plan))

    async def close(self) -> None:  # noqa: B027 - most runtimes hold nothing
        """Release connections. Stages go on."""

    @abstractmethod
    async def _survey(self, protocol: Protocol | None) -> Survey: ...

    async def _ending(self, plan: StagePlan) -> Ending | None:
        """Wait for the warden. None if it died before its stage ended."""
        control = control_folder(plan)
        state = await self.machine.call(stages.wait, control)
        if state == "new":
            log = await self.machine.call(stages.warden_log, control)
            raise ExecutorError(f"The stage's warden did not start: {log}", "Check the executor.")
        if state == "abandoned":
            return None
        metrics_bytes = MAX_METRICS_BYTES + 1 if plan.stage == "evaluator" else 0
        return msgspec.convert(
            await self.machine.call(stages.ending, control, metrics_bytes), Ending
        )


def control_folder(plan: StagePlan) -> str:
    return f"{plan.folder}/control/{plan.stage}"


def warden_spec(plan: StagePlan) -> dict[str, Any]:
    return {
        "argv": list(plan.argv),
        "env": plan.env,
        "mounts": [msgspec.to_builtins(mount) for mount in plan.mounts],
        "limits": unstructure(plan.limits),
        "seconds": plan.seconds,
        "gpus": list(plan.gpus),
        "logs": {name: log_path(plan.folder, plan.stage, name) for name in ("stdout", "stderr")},
    }
