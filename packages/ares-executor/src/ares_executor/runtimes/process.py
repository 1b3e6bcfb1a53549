"""The machine's own programs, under bubblewrap."""

from typing import Any

from ares_core.attempts.stages import StagePlan
from ares_core.design.protocol import Protocol
from ares_executor.machines import ExecutorError
from ares_executor.onsite import host, sandbox, stages
from ares_executor.runtimes.contract import Ending, Runtime, Survey, control_folder, warden_spec


class ProcessRuntime(Runtime):
    async def run(self, plan: StagePlan) -> Ending:
        control, spec = control_folder(plan), warden_spec(plan) | self._confinement()
        if await self.is_new(plan):
            await self.machine.call(stages.prepare, spec)
        await self.machine.call(stages.launch, control, spec)
        return await self._ending(plan) or Ending()

    async def _survey(self, protocol: Protocol | None) -> Survey:
        programs = [protocol.candidate, protocol.evaluator] if protocol else []
        if any(program.image for program in programs):
            raise ExecutorError(
                "The protocol names an `image`, which the process runtime cannot run.",
                "Leave the image out, or use `ares executor set --runtime docker`.",
            )
        # A path with a slash may lie in the snapshot, which is not there to look at yet.
        names = [program.command[0] for program in programs if "/" not in program.command[0]]
        call, executor = self.machine.call, self.executor
        version = await call(sandbox.probe, self._confinement(), executor.workdir, names)
        uid, gid = await call(host.stage_user)
        folders = await call(sandbox.with_base_installs, list(executor.environment))
        environment = await call(host.environment_fingerprint, folders)
        return Survey(version=version, user=f"{uid}:{gid}", environment=environment)

    def _confinement(self) -> dict[str, Any]:
        return {
            "sandboxed": self.executor.sandboxed,
            "environment": list(self.executor.environment),
            "hidden": [str(self.study), self.executor.workdir],
        }
