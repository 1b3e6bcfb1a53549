import msgspec

from ares_core.claims.commands import AddClaim, AttachText, ListClaims
from ares_core.claims.decisions import (
    attached_text,
    attachment,
    claim_of,
    decide_attach,
    decide_claim,
)
from ares_core.claims.events import TextAttached
from ares_core.claims.listing import judged_claims
from ares_core.claims.views import JudgedClaim
from ares_core.literature.library import Library
from ares_executor.fulltext import read_paper
from ares_executor.session import Session


def attach(session: Session, command: AttachText) -> TextAttached:
    candidate = session.state[Library].require(command.work)
    content, pages = read_paper(command.file.expanduser())
    blobs = session.blobs.stage(content), session.blobs.stage(msgspec.json.encode(pages))
    event = attachment(candidate, command.file.name, pages, *blobs)
    session.commit(lambda state: decide_attach(state, event))
    return event


def add(session: Session, command: AddClaim) -> JudgedClaim:
    source = attached_text(session.state, command.work)
    pages = msgspec.json.decode(session.blobs.read(source.pages_sha256), type=list[str])
    claim = claim_of(session.state, command, pages)
    session.commit(lambda state: decide_claim(state, claim))
    return next(each for each in judged_claims(session.state) if each.id == claim.id)


def list_claims(session: Session, command: ListClaims) -> list[JudgedClaim]:
    return judged_claims(session.state)
