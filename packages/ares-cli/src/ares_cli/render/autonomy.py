from collections.abc import Iterator

from ares_cli.terminal import bold, dim
from ares_core.study.autonomy import AutonomyView


def autonomy(answer: AutonomyView) -> Iterator[str]:
    yield f"The autonomy is {'now ' if answer.changed else ''}{bold(answer.autonomy)}."
    yield dim(answer.meaning)


RENDERERS = {"autonomy show": autonomy, "autonomy set": autonomy}
