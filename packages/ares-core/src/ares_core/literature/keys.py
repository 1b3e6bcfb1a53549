"""Citation keys, such as `vaswani2017attention`. Once given, a key never changes."""

import re
import unicodedata
from collections.abc import Callable
from itertools import chain, count
from string import ascii_lowercase

from ares_core.literature.likeness import RETRACTED
from ares_core.literature.works import Work

_SKIPPED = frozenset(["the", "for", "and", "with", "towards", "toward", "from", "via", "are"])


def key_for(work: Work) -> str:
    author = work.authors[0] if work.authors else ""
    family = author.partition(",")[0] if "," in author else author.rpartition(" ")[2]
    title = (_letters(word) for word in RETRACTED.sub("", work.title).split())
    word = next((word for word in title if len(word) >= 3 and word not in _SKIPPED), "")
    return f"{_letters(family) or ('' if word else 'ref')}{work.year or ''}{word}"


def free_key(key: str, is_taken: Callable[[str], bool]) -> str:
    endings = chain([""], ascii_lowercase, map(str, count(26)))
    return next(key + ending for ending in endings if not is_taken(key + ending))


def _letters(text: str) -> str:
    return re.sub("[^a-z]", "", unicodedata.normalize("NFKD", text).lower())
