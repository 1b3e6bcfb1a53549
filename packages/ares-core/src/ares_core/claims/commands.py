from pathlib import Path

import attrs

from ares_core.claims.events import TextAttached
from ares_core.claims.views import JudgedClaim
from ares_core.inputs.fields import Command, field
from ares_core.inputs.rules import Range, Text

_WORK = "The paper, by citation key, id or DOI."


@attrs.frozen(kw_only=True)
class AttachText(Command[TextAttached]):
    work: str = field(_WORK, Text(300), positional=True)
    file: Path = field("Its PDF, or UTF-8 text with a form feed between pages.", positional=True)


@attrs.frozen(kw_only=True)
class AddClaim(Command[JudgedClaim]):
    work: str = field(_WORK, Text(300), positional=True)
    text: str = field("What you say that the paper shows.", Text(2000))
    passage: str = field("The paper's own words, with nothing left out.", Text(4000))
    page: int | None = field("The page of the file to find them on.", Range(1), default=None)


@attrs.frozen(kw_only=True)
class ListClaims(Command[list[JudgedClaim]]):
    pass
