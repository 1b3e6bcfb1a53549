from collections.abc import Iterator

from ares_cli.render.gates import gate_line
from ares_cli.terminal import facts, good, warn
from ares_core.design.commands import (
    ExecutorCheck,
    FinalSeedsResult,
    ProtocolResult,
    SelectionResult,
)
from ares_core.design.executor import Executor


def protocol(answer: ProtocolResult) -> Iterator[str]:
    yield f"Protocol {answer.protocol_hash[:12]} {_outcome(answer.changed)}."
    yield gate_line(answer.gate)


def selection(answer: SelectionResult) -> Iterator[str]:
    rule = answer.selection
    test = "no significance test" if rule["alpha"] is None else f"alpha {rule['alpha']:g}"
    yield (
        f"Selection rule {_outcome(answer.changed)}: in the run {rule['run']}, beat "
        f"{rule['baseline']['commit'][:12]} on {rule['metric']} "
        f"by {rule['minDelta']:g}, with {test}."
    )
    yield gate_line(answer.gate)


def final_seeds(answer: FinalSeedsResult) -> Iterator[str]:
    seeds = ", ".join(map(str, answer.final["seeds"]))
    yield f"Reserved seeds {_outcome(answer.changed)}: {seeds}."
    yield gate_line(answer.gate)


def executor(answer: Executor) -> Iterator[str]:
    unsandboxed = warn("none; results will be labelled unsandboxed")
    return facts(
        [
            ("machine", answer.machine),
            ("runtime", answer.runtime),
            ("isolation", "sandbox" if answer.sandboxed else unsandboxed),
            ("environment", ", ".join(answer.environment) or None),
            ("workdir", answer.workdir),
        ]
    )


def check(answer: ExecutorCheck) -> Iterator[str]:
    yield from executor(answer.executor)
    yield ""
    yield f"{good('Ready')}: {answer.server_version}; stages run as {answer.user}."
    yield from (f"  image {each.image}" for each in answer.images)


def _outcome(changed: bool) -> str:
    return "recorded" if changed else "unchanged"


RENDERERS = {
    "protocol": protocol,
    "selection": selection,
    "final seeds": final_seeds,
    "executor set": executor,
    "executor check": check,
}
