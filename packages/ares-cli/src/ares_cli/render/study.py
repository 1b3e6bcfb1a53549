import shlex
from collections.abc import Iterator

from ares_cli.terminal import bold, command, dim, facts, state
from ares_core.study.commands import Created
from ares_core.study.status import Status


def created(answer: Created) -> Iterator[str]:
    yield f"Created the {answer.study.mode} {bold(answer.created)}."
    yield f"Next: {command(f'ares status {shlex.quote(answer.created)}')}"


def status(answer: Status) -> Iterator[str]:
    yield bold(answer.question)
    counts = [f"{count} {state(word)}" for word, count in (answer.attempts or {}).items() if count]
    yield from facts(
        [
            ("study", f"{answer.study} ({answer.mode}, {answer.events} events)"),
            (
                "gates",
                ", ".join(f"{gate.gate} {state(gate.state)}" for gate in answer.gates) or None,
            ),
            ("attempts", ", ".join(counts) or None),
        ]
    )
    yield ""
    yield f"Next: {command(answer.next.command)}"
    yield f"      {dim(answer.next.why)}"


RENDERERS = {"init": created, "status": status}
