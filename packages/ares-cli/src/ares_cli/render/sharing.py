from collections.abc import Iterator, Sequence

from ares_cli.render.ledger import signed_line
from ares_cli.terminal import beyond, bold, command, facts, good, notes, table
from ares_core.sharing.views import BundleCheck, BundleCreated, KeyInfo, LeftOut

_MOST_LEFT_OUT = 30


def created(answer: BundleCreated) -> Iterator[str]:
    yield f"Wrote {bold(answer.path)}: {answer.files} files, {answer.bytes / 1e6:.2f} MB."
    yield from facts(
        [("sha256", answer.sha256), ("evidence", answer.evidence_sha256), ("key", answer.key_id)]
    )
    yield from _remarks(answer.left_out, answer.notes)


def checked(answer: BundleCheck) -> Iterator[str]:
    yield f"{good('Verified')}: {answer.question}"
    paper = f"{answer.numbers} numbers and {answer.exhibits} tables or figures recomputed"
    yield from facts(
        [
            ("record", f"{answer.head.lines} events and {answer.files} files checked"),
            ("paper", answer.evidence_sha256 and paper),
            ("signed", signed_line(answer.signatures) if answer.signatures else None),
            ("sha256", answer.sha256),
            ("evidence", answer.evidence_sha256),
        ]
    )
    yield from _remarks(answer.left_out, answer.notes)
    if answer.study:
        yield f"Cloned into {bold(answer.study)}. {command('ares reproduce')} there runs its code."


def _remarks(left_out: Sequence[LeftOut], remarks: Sequence[str]) -> Iterator[str]:
    rows = list(dict.fromkeys((each.reason, each.path) for each in left_out))
    if rows:
        yield from table(("reason", "left out"), rows[:_MOST_LEFT_OUT])
    yield from beyond(_MOST_LEFT_OUT, len(rows))
    yield from notes(remarks)


def key_created(answer: KeyInfo) -> Iterator[str]:
    yield f"Created the key {answer.key_id}. Publish {bold(answer.public_key)}; keep the other."


def key_used(answer: KeyInfo) -> Iterator[str]:
    yield f"Every commit and bundle of this study is now signed with the key {answer.key_id}."


RENDERERS = {
    "bundle create": created,
    "bundle verify": checked,
    "clone": checked,
    "key create": key_created,
    "key use": key_used,
}
