import shlex
from collections.abc import Iterator

from ares_cli.render import conclusions
from ares_cli.terminal import bold, command, dim, facts
from ares_core.study.commands import Created
from ares_core.study.demo import Demo


def created(answer: Created) -> Iterator[str]:
    folder = shlex.quote(answer.created)
    yield f"Created the {answer.study.mode} {bold(answer.created)}."
    if answer.template is None:
        yield f"Next: {command(f'ares status {folder}')}"
        return
    yield f"The {answer.template.name} template wrote these files, which are yours to edit:"
    yield from (f"  {dim(path)}" for path in answer.template.files)
    yield ""
    yield "To run it as it is:"
    yield from (f"  {command(step)}" for step in (f"cd {folder}", *answer.template.steps))


def demo(answer: Demo) -> Iterator[str]:
    folder = shlex.quote(answer.study)
    yield ""
    yield bold(answer.question)
    yield from facts(answer.notes.items())
    yield ""
    yield from conclusions.investigation(answer.investigation)
    yield ""
    yield from conclusions.final(answer.final)
    yield ""
    yield f"Paper: {bold(answer.paper)}"
    yield f"Explore the study: {command(f'cd {folder} && ares status')}"
    yield dim("Data: handwritten digits by E. Alpaydin and C. Kaynak, from UCI (CC BY 4.0).")


RENDERERS = {"demo": demo, "init": created}
