import os

from msgspec.structs import replace

from ares_core.attempts.queueing import Site
from ares_core.design.commands import CheckExecutor, ExecutorCheck, ImageCheck, SetExecutor
from ares_core.design.events import ExecutorSet
from ares_core.design.executor import Executor
from ares_core.design.protocol import Protocol
from ares_core.design.state import Design
from ares_core.inputs.fields import Invalid
from ares_core.study.state import require_experiment
from ares_executor.onsite import host
from ares_executor.runtimes.pool import with_runtime
from ares_executor.session import Session


def set_executor(session: Session, command: SetExecutor) -> Executor:
    require_experiment(session.state)
    executor = Executor(
        v=1,
        kind=command.kind,
        workdir="",
        runtime=command.runtime,
        isolation=command.isolation,
        environment=tuple(os.path.abspath(path.expanduser()) for path in command.environment),
    )
    workdir = os.path.realpath(
        command.workdir.expanduser()
        if command.workdir
        else host.default_workdir(executor.sandboxed)
    )
    if any(character in workdir for character in '\r\n,"'):
        raise Invalid("workdir", "must not hold a comma, a double quote or a line break")
    if f"{workdir}/".startswith(f"{session.root}/"):
        raise Invalid("workdir", "must lie outside the study", "Leave it out to use the default.")
    for folder in executor.environment:
        if not os.path.isdir(folder):
            raise Invalid("environment", f"{folder} is not a folder")
    executor = replace(executor, workdir=workdir)
    with_runtime(
        session.root,
        executor,
        lambda runtime: runtime.machine.call(host.prepare_workdir, workdir, executor.sandboxed),
    )
    session.commit(lambda _: [ExecutorSet(executor=executor)])
    return executor


def check_executor(session: Session, command: CheckExecutor) -> ExecutorCheck:
    require_experiment(session.state)
    design = session.state[Design]
    executor, protocol = design.require_executor(), design.protocol
    found = with_runtime(session.root, executor, lambda runtime: runtime.survey(protocol))
    return ExecutorCheck(
        executor=executor,
        server_version=found.version,
        user=found.user,
        images=tuple(ImageCheck(image=image, available=True) for image in found.images),
        pull="missing",
    )


def survey_site(session: Session, protocol: Protocol) -> Site:
    """Refuse unless the executor is ready, so that no attempt is spent on finding that out."""
    executor = session.state[Design].require_executor()
    found = with_runtime(session.root, executor, lambda runtime: runtime.survey(protocol))
    return Site(executor=executor, environment=found.environment, hardware=found.hardware)
