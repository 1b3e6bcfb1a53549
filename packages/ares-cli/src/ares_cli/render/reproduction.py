from collections.abc import Iterator

from ares_cli.terminal import bad, beyond, dim, good, notes, number, table
from ares_core.reproduction.views import Check, Reproduction
from ares_core.wording import percent

_MOST_CHECKS = 40


def reproduction(answer: Reproduction) -> Iterator[str]:
    if answer.verdict is None:
        yield f"{answer.remaining} reruns are in flight. Repeat this command for the verdict."
        return
    checks = sorted(answer.checks, key=lambda check: check.verdict == "reproduced")
    if checks:
        header = ("value", "", "recorded", "rerun", "deviation", "tolerance", "used", "")
        yield from table(header, map(_row, checks[:_MOST_CHECKS]), right=range(2, 7))
    yield from beyond(_MOST_CHECKS, len(checks))
    yield from notes(answer.notes)
    agreed = sum(check.verdict == "reproduced" for check in checks)
    outcome = answer.cause or f"{agreed} of {len(checks)} values of {answer.target} agree."
    yield f"{(bad if answer.failed() else good)(answer.verdict)}: {outcome}"
    if answer.folder:
        yield dim(f"The rerun is kept in {answer.folder}")


def _row(check: Check) -> tuple[str, ...]:
    is_relative, allowed = check.tolerance.kind == "relative", check.tolerance.value
    return (
        *(check.id, check.about or "", number(check.expected), number(check.observed)),
        number(check.deviation, signed=True),
        percent(allowed) if is_relative else number(allowed),
        "-" if check.ratio is None else f"{check.ratio:.0%}",
        good("agrees") if check.verdict == "reproduced" else bad(check.cause or "differs"),
    )


RENDERERS = {"reproduce": reproduction}
