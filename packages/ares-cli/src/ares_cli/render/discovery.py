from collections.abc import Iterator

from ares_cli.terminal import bold, dim, facts, table
from ares_core.discovery.commands import Manifest, Playbook


def manifest(answer: Manifest) -> Iterator[str]:
    yield bold(f"{answer.name} {answer.version}")
    yield ""
    yield from table(
        ("command", "MCP tool"), [(each.name, each.tool or dim("-")) for each in answer.commands]
    )
    yield ""
    yield from facts(
        [
            ("formats", ", ".join(f"{name} {v}" for name, v in answer.formats.items())),
            ("events", ", ".join(answer.ledger_events)),
        ]
    )


def playbook(answer: Playbook) -> Iterator[str]:
    yield answer.playbook


RENDERERS = {"manifest": manifest, "playbook": playbook}
