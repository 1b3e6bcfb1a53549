"""Looking at the executor before anything is spent on it: its runtime, its data, the evaluator."""

from ares_core.attempts.queueing import Site
from ares_core.attempts.receipts import STAGES
from ares_core.attempts.stages import Setting
from ares_core.attempts.trials import problems_of, trial_seed
from ares_core.design.commands import CheckExecutor, ExecutorCheck, ImageCheck, Probe
from ares_core.design.events import DataSeal, Trial
from ares_core.design.gate import DesignGate
from ares_core.design.protocol import Protocol
from ares_core.design.state import Design
from ares_core.records import Progress
from ares_core.study.state import require_experiment, study_info
from ares_executor.gates.design import gate_on_disk
from ares_executor.runtimes.contract import Runtime
from ares_executor.runtimes.pool import with_runtime
from ares_executor.runtimes.trials import Trials
from ares_executor.session import Session


def examine(session: Session, gate: DesignGate, protocol: Protocol) -> tuple[DesignGate, Site]:
    """The gate with what only the executor can tell, and the site. Refuses unless it is ready."""
    executor = session.state[Design].require_executor()

    async def look(runtime: Runtime) -> tuple[DesignGate, Site]:
        found = await runtime.survey(protocol)
        data = await _fingerprints(session, runtime, protocol)
        examined = DesignGate(gate.documents, gate.task, data)
        if examined.is_untested(session.state):
            session.report(Progress(message="Trying the evaluator on known-bad outputs"))
            examined.trials = await _trials(session, runtime, protocol, data).known_bad(gate.task)
        return examined, found.site(executor)

    return with_runtime(session.root, executor, look)


def check_executor(session: Session, command: CheckExecutor) -> ExecutorCheck:
    require_experiment(session.state)
    design = session.state[Design]
    executor, protocol = design.require_executor(), design.protocol

    async def look(runtime: Runtime) -> ExecutorCheck:
        found = await runtime.survey(protocol)
        data: tuple[DataSeal, ...] = ()
        probes: tuple[Probe, ...] = ()
        known_bad: tuple[Trial, ...] = ()
        if protocol:
            data = await _fingerprints(session, runtime, protocol)
            trials = _trials(session, runtime, protocol, data)
            session.report(Progress(message="Running a probe in each stage"))
            probes = tuple([await trials.probe(stage, command.seconds) for stage in STAGES])
            if protocol.known_bad and not any(probe.problems for probe in probes):
                known_bad = await trials.known_bad(gate_on_disk(session, staging=True).task)
        return ExecutorCheck(
            executor=executor,
            server_version=found.version,
            user=found.user,
            images=tuple(ImageCheck(image=image, available=True) for image in found.images),
            pull="missing",
            probes=probes,
            data=data,
            known_bad=known_bad,
            problems=tuple(problems_of(design, probes, data, known_bad)),
        )

    return with_runtime(session.root, executor, look)


async def _fingerprints(
    session: Session, runtime: Runtime, protocol: Protocol
) -> tuple[DataSeal, ...]:
    seals = []
    for name in sorted(each.name for each in protocol.data):
        session.report(Progress(message=f"Checking the data set {name}"))
        seals.append(await runtime.fingerprint(name))
    return tuple(seals)


def _trials(
    session: Session, runtime: Runtime, protocol: Protocol, data: tuple[DataSeal, ...]
) -> Trials:
    setting = Setting(study_info(session.state).id, protocol, runtime.executor, data)
    return Trials(runtime, session.blobs, setting, trial_seed(protocol, session.state[Design]))
