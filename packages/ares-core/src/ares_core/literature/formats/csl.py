"""CSL-JSON, as Zotero and pandoc write it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ares_core.literature.formats.entries import Broken, Entry, joined, year_in
from ares_core.literature.identifiers import arxiv_id_in
from ares_core.literature.names import OTHERS, family_and_given
from ares_core.literature.text import from_markup, tidy
from ares_core.literature.works import Kind, Work

_TYPES: dict[Kind | None, str] = {
    "article": "article-journal",
    "conference": "paper-conference",
    "book": "book",
    "chapter": "chapter",
    "thesis": "thesis",
    "report": "report",
    "preprint": "article",
}
_KINDS = {type: kind for kind, type in _TYPES.items()}
_EXTRAS = {"note": "note", "issn": "ISSN", "isbn": "ISBN", "keywords": "keyword"}
_BETWEEN_ITEMS = re.compile(r"[\s,]*")


def read_csl(text: str) -> Iterator[Entry | Broken]:
    """Raises `json.JSONDecodeError`, after which nothing of the file can be trusted."""
    document = json.loads(text)
    if isinstance(document, dict):
        if not {"title", "DOI"} & document.keys():
            raise json.JSONDecodeError("Expecting a list of CSL items", text, 0)
        yield _entry(document, 1)
        return
    decoder, position, line = json.JSONDecoder(), text.index("[") + 1, 1
    counted = 0
    for item in document:
        position = _BETWEEN_ITEMS.match(text, position).end()  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, position), position
        position = decoder.raw_decode(text, position)[1]
        yield _entry(item, line)


def _entry(item: Any, line: int) -> Entry | Broken:
    try:
        return Entry(
            tidy(str(item.get("citation-key") or item.get("id") or "")) or None, _work(item), line
        )
    except (AttributeError, TypeError, LookupError):
        return Broken(line=line, problem="the item, its `author` or its `issued` is not as in CSL")


def _work(item: dict[str, Any]) -> Work:
    def raw(name: str) -> str:
        value = item.get(name) or ""
        return tidy(str(value[0] if isinstance(value, list) else value))

    def text(name: str) -> str | None:
        return from_markup(raw(name)) or None

    issued = item.get("issued") or {}
    dates = [issued] if isinstance(issued, str | int) else issued.values()
    return Work(
        title=text("title") or "",
        authors=tuple(filter(None, map(_name, item.get("author") or ()))),
        year=year_in(*dates),
        venue=text("container-title"),
        doi=raw("DOI") or raw("doi") or None,
        arxiv_id=arxiv_id_in(f"{raw('number')} {raw('note')}"),
        url=raw("URL") or None,
        abstract=text("abstract"),
        kind=_KINDS.get(raw("type").lower(), "other") if raw("type") else None,
        volume=text("volume"),
        issue=text("issue"),
        pages=text("page"),
        publisher=text("publisher"),
        extra={name: raw(key) for name, key in _EXTRAS.items() if raw(key)},
    )


def _name(person: dict[str, str]) -> str:
    family = joined((person.get("non-dropping-particle", ""), person.get("family", "")), " ")
    given = joined((person.get("given", ""), person.get("dropping-particle", "")), " ")
    return tidy(person.get("literal") or ", ".join(filter(None, (family, given))))


def csl_item(key: str, work: Work) -> dict[str, object]:
    names = [(name, *family_and_given(name)) for name in work.authors if name != OTHERS]
    item = {
        "id": key,
        "type": _TYPES.get(work.kind, "document"),
        "title": work.title,
        "author": [
            {"family": family, "given": given} if given else {"literal": name}
            for name, family, given in names
        ],
        "issued": work.year and {"date-parts": [[work.year]]},
        "container-title": work.venue,
        "volume": work.volume,
        "issue": work.issue,
        "page": work.pages,
        "publisher": work.publisher,
        "DOI": work.doi,
        "number": work.arxiv_id and f"arXiv:{work.arxiv_id}",
        "URL": work.url,
        "abstract": work.abstract,
    } | {key: work.extra.get(name) for name, key in _EXTRAS.items()}
    return {name: value for name, value in item.items() if value}
