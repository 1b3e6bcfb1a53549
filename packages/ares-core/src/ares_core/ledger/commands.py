from pathlib import Path

import attrs

from ares_core.inputs.fields import Command, field
from ares_core.inputs.rules import Items, Pattern, Range, Text
from ares_core.ledger.views import Log, Verification

HASH = Pattern("[0-9a-fA-F]{64}", "a SHA-256 hash of 64 hexadecimal digits")


@attrs.frozen(kw_only=True)
class ShowLog(Command[Log]):
    type: str | None = field(
        "Only this kind of event, or this family, such as `gate`.", Text(128), default=None
    )
    actor: str | None = field(
        "Only events by `person`, `agent`, `auto` or this agent id.", Text(128), default=None
    )
    about: str | None = field(
        "Only events that mention this text, such as an attempt id.", Text(500), default=None
    )
    since: str | None = field(
        "Only events at or after this ISO date or time (UTC unless it has an offset).",
        Text(40),
        default=None,
        metavar="TIME",
    )
    until: str | None = field(
        "Only events up to this ISO date or time.", Text(40), default=None, metavar="TIME"
    )
    limit: int = field("How many events to show.", Range(1, 1000), default=50)
    offset: int = field("How many of the newest matches to skip.", Range(0), default=0)


@attrs.frozen(kw_only=True)
class VerifyStudy(Command[Verification]):
    repair: bool = field(
        "Move each differing file aside and write it again from the ledger.", default=False
    )
    key: tuple[Path, ...] = field(
        "A public key that must have signed the ledger.", Items(0, 100), default=(), repeatable=True
    )
    head: str | None = field(
        "A head that was noted elsewhere, and that the ledger must still hold.",
        HASH,
        default=None,
        metavar="HASH",
    )
