"""The investigation as it stands, and recording it."""

from ares_core.attempts.state import Attempts
from ares_core.canonical import pretty, sha256
from ares_core.ideas.state import Ideas
from ares_core.investigation.closed import require_settled
from ares_core.investigation.counting import count, evidence_of, prevailing_basis
from ares_core.investigation.events import InvestigationClosed
from ares_core.investigation.ranking import rank
from ares_core.investigation.rules import terms_of
from ares_core.investigation.state import Investigations, closed_investigation, inputs_sha256
from ares_core.investigation.views import Investigation
from ares_core.ledger.state import State
from ares_core.records import Event


def investigation_of(state: State) -> Investigation:
    terms = terms_of(state)
    evidence = evidence_of(state[Attempts], terms.rule.run)
    counted = count(terms, evidence, prevailing_basis(terms, evidence, terms.rule.baseline))
    return rank(
        terms,
        counted,
        ideas=state[Ideas].owners,
        drops=state[Investigations].drops_under(counted.basis),
        inputs_sha256=inputs_sha256(state, terms, [terms.rule.baseline, *counted.tallies]),
    )


def decide_close_investigation(state: State) -> list[Event]:
    require_settled(state, terms_of(state).rule.run)
    closed = closed_investigation(state)
    if closed and closed.current:
        return []
    result = investigation_of(state)
    return [
        InvestigationClosed(
            run=result.run,
            sha256=sha256(pretty(result)),
            rule_sha256=result.rule_sha256,
            winner=result.winner.commit if result.winner else None,
            result=result,
        )
    ]
