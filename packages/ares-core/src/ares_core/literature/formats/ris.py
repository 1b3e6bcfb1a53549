"""RIS, in the dialects of Scopus, Web of Science, EndNote and Google Scholar.

A line is a tag and its value, or continues the line before it. The reader is written out here since
rispy keeps no line numbers, and drops a record that lacks its `ER` without a word.
"""

import re
from collections.abc import Iterator

from ares_core.literature.formats.entries import Broken, Entry, joined, year_in
from ares_core.literature.names import OTHERS, inverted
from ares_core.literature.text import from_markup, tidy
from ares_core.literature.works import Kind, Work

_LINE = re.compile(r"([A-Z][A-Z0-9])\s{1,3}[-\u2013\u2014](?:\s(.*)|)$")
_TYPES: dict[Kind | None, str] = {
    "article": "JOUR",
    "conference": "CPAPER",
    "book": "BOOK",
    "chapter": "CHAP",
    "thesis": "THES",
    "report": "RPRT",
    "preprint": "UNPB",
}
_KINDS = {tag: kind for kind, tag in _TYPES.items()}
_KINDS.update(CONF="conference", EJOUR="article")
_EXTRAS = {"keywords": "KW", "note": "N1", "issn": "SN", "language": "LA", "editor": "A2"}


def read_ris(text: str) -> Iterator[Entry | Broken]:
    tags: dict[str, list[str]] | None = None
    start, last, is_astray = 0, [""], False
    for number, line in enumerate(text.split("\n"), start=1):
        found = _LINE.match(line.strip("\ufeff \t"))
        if found is None:
            last[-1] += f"\n{line}"
        elif found[1] == "TY":
            if tags is not None:
                yield Broken(line=start, problem="the record has no `ER  -` line to end it")
            last, start, is_astray = [found[2] or ""], number, False
            tags = {"TY": last}
        elif tags is None:
            if not is_astray:
                yield Broken(line=number, problem="the record has no `TY  -` line to start it")
            is_astray = found[1] != "ER"
        elif found[1] == "ER":
            yield Entry(tidy(tags.get("ID", [""])[0]) or None, _work(tags), start)
            tags, last = None, [""]
        else:
            last = tags.setdefault(found[1], [])
            last.append(found[2] or "")
    if tags is not None:
        yield Broken(line=start, problem="the file ends before the record's `ER  -` line")


def _work(tags: dict[str, list[str]]) -> Work:
    def values(*names: str) -> list[str]:
        return [value for name in names for value in tags.get(name, ()) if value.strip()]

    def lines(*names: str) -> list[str]:
        return [
            tidy(line) for value in values(*names) for line in value.split("\n") if line.strip()
        ]

    def text(*names: str) -> str | None:
        return next((from_markup(value) for value in values(*names)), None)

    links = sorted(lines("UR"), key=lambda url: not re.search(r"doi\.org/|arxiv\.org/", url))
    return Work(
        title=text("TI", "T1", "CT", "BT") or "",
        authors=tuple(lines("AU") or lines("A1")),
        year=year_in(*values("PY", "Y1", "DA")),
        venue=text("T2", "JF", "JO", "JA", "J2"),
        doi=next(iter(lines("DO")), None),
        arxiv_id=next((each for each in lines("AN") if each.lower().startswith("arxiv:")), None),
        url=next(iter(links), None),
        abstract=from_markup(joined(values("AB") or values("N2"), " ")) or None,
        kind=_KINDS.get(tidy(tags["TY"][0]).upper(), "other"),
        volume=text("VL"),
        issue=text("IS"),
        pages=joined((text("SP") or "", text("EP") or ""), "-") or text("C7"),
        publisher=text("PB"),
        extra={name: joined(lines(tag)) for name, tag in _EXTRAS.items() if lines(tag)},
    )


def ris_record(key: str, work: Work) -> str:
    first_page, _, last_page = (work.pages or "").replace("\u2013", "-").partition("-")
    rows = [
        ("TY", _TYPES.get(work.kind, "GEN")),
        ("ID", key),
        ("TI", work.title),
        *(("AU", inverted(name)) for name in work.authors if name != OTHERS),
        *(("PY", work.year), ("T2", work.venue), ("VL", work.volume), ("IS", work.issue)),
        *(("SP", first_page), ("EP", last_page.lstrip("-")), ("PB", work.publisher)),
        *(("DO", work.doi), ("AN", work.arxiv_id and f"arXiv:{work.arxiv_id}")),
        *(("UR", work.url), ("AB", work.abstract)),
        *((tag, v) for name, tag in _EXTRAS.items() for v in work.extra.get(name, "").split("; ")),
    ]
    return "".join(f"{tag}  - {tidy(str(value))}\n" for tag, value in rows if value) + "ER  - \n"
