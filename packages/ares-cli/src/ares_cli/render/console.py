from collections.abc import Iterable, Iterator

from ares_cli.hints import with_hints_marked
from ares_cli.render.attempts import attempt_table
from ares_cli.render.gains import estimate, span, unsandboxed, verdict_line
from ares_cli.terminal import (
    bad,
    bold,
    command,
    diff_line,
    dim,
    facts,
    good,
    moment,
    number,
    size,
    table,
    totals,
    warn,
)
from ares_core.console import views
from ares_core.console.commands import Registry
from ares_core.gates.state import Change
from ares_core.wording import percent


def registry(answer: Registry) -> Iterable[str]:
    return answer["studies"] or [f"No study is registered. Use {command('ares console add DIR')}."]


def inbox(answer: views.Inbox) -> Iterator[str]:
    if not answer.totals:
        yield "Nothing waits for you."
    for kind, total in answer.totals.items():
        items = [item for item in answer.items if item.kind == kind]
        yield bold(f"{kind.title()}s: {total}")
        for item in items:
            yield f"  {command(item.target)}  {item.title}"
            yield dim(f"    {with_hints_marked(item.detail) if kind == 'plan' else item.detail}")
            yield from (f"    {line}" for line in _changes(item.changes, whole=False))
        if total > len(items):
            yield dim(f"  and {total - len(items)} more")


def inboxes(answer: views.Inboxes) -> Iterator[str]:
    if not answer.studies:
        yield from registry({"studies": []})
    for study in answer.studies:
        yield bold(study.path)
        lines = inbox(study.inbox) if study.inbox else [f"{bad('unavailable')} {study.unavailable}"]
        yield from (f"  {line}" for line in lines)


def acted(answer: views.Acted) -> Iterator[str]:
    yield from answer.preview
    if answer.done:
        yield good(answer.message)
    else:
        yield from _changes(answer.changes)
        yield f"This is a preview. To do it, add {command(f'--confirm {answer.fingerprint}')}"


def found(answer: views.Found) -> Iterator[str]:
    yield from attempt_table(answer.attempts) if answer.attempts else ["No attempt matches."]
    if answer.remaining:
        yield dim(f"{answer.remaining} more. Add --offset {answer.offset + answer.limit}.")


def output(answer: views.OutputText) -> Iterator[str]:
    part = "the end of " * (answer.tail_bytes < answer.bytes)
    yield dim(f"{answer.name}, {part}{size(answer.bytes)}")
    yield "It is not text." if answer.text is None else answer.text


def standings(answer: views.Standings) -> Iterator[str]:
    rows = [
        (
            *(each.label, each.commit[:8], each.pairs, number(each.delta, signed=True)),
            *(span(each.interval), number(each.best, signed=True)),
            good("leading") if each.commit == answer.leader else each.reason,
        )
        for each in answer.candidates
    ]
    interval = f"{percent(answer.confidence)} interval"
    header = ("candidate", "commit", "pairs", "gain", interval, "best so far", "")
    yield from table(header, rows, right=[2, 3, 5]) if rows else ["No candidate has been tried."]
    yield f"Gains are in {answer.metric.name}{unsandboxed(answer.sandboxed)}, on the open seeds."


def side_by_side(answer: views.SideBySide) -> Iterator[str]:
    rows = [
        (
            each.seed,
            *(number(side.value if side else None) for side in (each.candidate, each.against)),
            number(each.gain, signed=True),
        )
        for each in answer.seeds
    ]
    header = ("seed", answer.candidate.label, answer.against.label, "gain")
    yield from table(header, rows, right=range(4))
    if answer.delta is None:
        yield "No seed has a score for both."
    else:
        gain = estimate(answer.delta, answer.metric, answer.interval, answer.confidence)
        yield f"On the open seeds: {gain}{unsandboxed(answer.sandboxed)}"
    if answer.excluded:
        yield dim(f"Attempts not counted: {len(answer.excluded)}. `--json` says why.")


def difference(answer: views.CodeDifference) -> Iterator[str]:
    against = answer.against and f"against {answer.against[:12]}"
    yield ", ".join(
        filter(None, [f"{answer.commit[:12]} {answer.subject}", against, answer.relation])
    )
    yield from _changes(answer.changes) if answer.changes else ["The files are the same."]


def traced(answer: views.PaperTrace) -> Iterator[str]:
    if not answer.current:
        yield warn("The manuscript or its results have changed since this build.")
    rows = [
        (each.ref, "" if each.value is None else each.value, each.total, each.source.file)
        for each in answer.traces
    ]
    yield from table(("reference", "value", "attempts", "from"), rows, right=[2])
    if len(answer.traces) == 1:
        yield from attempt_table(answer.traces[0].attempts)
    else:
        yield dim("To list the attempts behind one, add --ref REFERENCE.")


def as_of(answer: views.Moment) -> Iterator[str]:
    event = answer.event
    yield bold(f"After event {event.line}, {moment(event.at)} UTC: {event.type} {event.summary}")
    yield from facts(
        [
            *(
                (f"{name} gate", f"{it.decision} by {it.actor}")
                for name, it in answer.gates.items()
            ),
            ("attempts", totals(answer.attempts) if any(answer.attempts.values()) else None),
            ("ideas", len(answer.ideas) or None),
            ("head", answer.hash),
        ]
    )
    if answer.standings:
        yield from standings(answer.standings)
    if answer.final:
        yield verdict_line(answer.final) + warn(" (stale)") * (not answer.final_is_current)


def written(answer: views.Written) -> Iterator[str]:
    yield f"Wrote {answer.path} ({size(answer.bytes)})."


def _changes(changes: Iterable[Change], *, whole: bool = True) -> Iterator[str]:
    """Unless `whole`, a file that was added or removed is only named."""
    for each in changes:
        yield f"{bold(each.path)} {dim(each.change)}"
        if each.diff and (whole or each.change == "edited"):
            yield from map(diff_line, each.diff.split("\n"))


RENDERERS = {
    **dict.fromkeys(("console add", "console remove", "console list"), registry),
    "console inbox": inboxes,
    "console act": acted,
    "inbox": inbox,
    "report": written,
    "attempt search": found,
    "attempt output": output,
    "candidate list": standings,
    "candidate compare": side_by_side,
    "candidate diff": difference,
    "paper trace": traced,
    "asof": as_of,
}
