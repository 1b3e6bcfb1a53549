import pytest

from ares_core.literature.commands import VouchForWork
from ares_core.records import Actor
from ares_core.refusal import Refusal
from ares_executor import Study
from support.papers import checked
from support.services import NAMES, Paper
from support.survey import bibtex

BOOK = (
    "@book{book, title={A History of Weaving in the Low Countries}, author={Aerts, Jo}, year=1931}"
)
PAPER = Paper("Looms and their makers", doi="10.1000/a")
VOUCH = VouchForWork(id="book", reason="On my shelf")


def listed(survey, entry=BOOK):
    survey.import_text(entry, include=True)
    survey.verify()


def test_a_work_that_no_registry_lists_is_named_by_its_own_key(survey):
    survey.import_text(BOOK, include=True)

    assert survey.ares("lit", "verify").stdout.split()[:2] == ["book", "unverifiable"]


def test_a_vouched_work_is_cited_as_recorded_and_shown_to_reviewers(survey, services):
    review = Paper("A History of Weaving in the Low Countries", doi="10.1000/review")
    services.papers = [review]
    listed(survey)
    assert "ares lit vouch book" in survey.cite("[@book]").findings[0].problem

    assert not survey.send(VOUCH).candidate.verified

    assert survey.cite("[@book]").vouched == ("book",)
    survey.bib()
    written = (survey.root / "refs/references.bib").read_text()
    assert "Aerts, Jo" in written
    assert review.doi not in written
    with survey.study.session() as session:
        report = checked(session.state, "[@book] and [@book]")
    (caveat,) = report.unconfirmed
    assert report.ok
    assert "On my shelf (person" in caveat.value


def test_a_doi_of_another_agency_can_be_vouched_for(survey, services):
    services.papers = [Paper("Telai", doi="10.1400/1", agency="medra", indexed=())]
    listed(survey, bibtex("book", services.papers[0]))
    survey.send(VOUCH)
    assert survey.cite("[@book]").ok


def test_an_agent_cannot_vouch(survey):
    listed(survey)
    with pytest.raises(Refusal, match="Only a person"):
        Study.open(survey.root, actor=Actor("agent", "helper")).send(VOUCH)
    assert not survey.cite("[@book]").ok


@pytest.mark.parametrize(
    ("cited", "retracted_at"),
    [({"doi": "10.1000/invented"}, ()), ({"year": 1990}, ()), ({"doi": None}, ("crossref",))],
)
def test_nobody_overrules_a_registry(survey, services, cited, retracted_at):
    services.papers = [Paper(PAPER.title, doi=PAPER.doi, retracted_at=retracted_at)]
    listed(survey, bibtex("book", PAPER, **cited))
    with pytest.raises(Refusal, match="nobody's word"):
        survey.send(VOUCH)


def test_an_outage_is_no_ground_for_vouching(survey, services):
    services.down = dict.fromkeys(NAMES, 403)
    listed(survey)
    with pytest.raises(Refusal, match="not yet answered"):
        survey.send(VOUCH)


def test_a_vouch_lapses_when_the_entry_changes(survey):
    listed(survey)
    survey.send(VOUCH)
    listed(survey, BOOK.replace("Aerts", "Claes"))
    assert not survey.cite("[@book]").ok


def test_a_key_outside_brackets_is_checked_and_a_handle_is_not(survey):
    listed(survey)
    found = survey.cite("As @book and @nobody2020 say [see @book], ask @maria or me@site2020.org")
    assert (found.citations, found.not_verified, found.unknown) == (3, ("book",), ("nobody2020",))
