"""A column of scores, as people and spreadsheets spell numbers.

The decimal mark is judged from the whole column, since one cell such as 1,234 cannot tell.
"""

import math
import re
from collections.abc import Sequence
from typing import Literal

Decimal = Literal["point", "comma"]

FAILURE_WORDS = frozenset(
    {"crash", "crashed", "fail", "failed", "error", "oom", "timeout", "diverged", "cancelled"}
)
_NO_SCORE = FAILURE_WORDS | {
    *("", "-", "\u2013", "\u2014", "na", "n/a", "null", "none", "<na>", "nan", "-nan"),
    *("inf", "+inf", "-inf", "infinity", "-infinity", "#n/a", "#div/0!", "#num!", "#value!"),
}
_PLAIN = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}(?:,[0-9]{3})+%?")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}(?:[, '\u2019\u00a0\u202f][0-9]{3})+(?:\.[0-9]*)?")
_SWAP_MARKS = str.maketrans(".,", ",.")
_SAY_WHICH = "Say which mark is the decimal one with `--decimal point` or `--decimal comma`."


class BadScore(Exception):
    def __init__(self, index: int, cause: str, hint: str) -> None:
        super().__init__(cause)
        self.index, self.cause, self.hint = index, cause, hint


def read_scores(cells: Sequence[str], decimal: Decimal | None) -> list[float | None]:
    """One number for each cell, and None for a run that failed."""
    given = {
        index: cell.replace("\u2212", "-")
        for index, cell in enumerate(cells)
        if cell.lower() not in _NO_SCORE
    }
    in_commas = (decimal or _decimal_of(given)) == "comma"
    in_percent = any(cell.endswith("%") for cell in given.values())
    scores: list[float | None] = [None] * len(cells)
    for index, cell in given.items():
        if in_percent and not cell.endswith("%"):
            cause = "is not a percentage, as other scores are"
            raise BadScore(index, cause, "Write all scores in one unit.")
        text = cell.removesuffix("%").rstrip()
        score = _number(text.translate(_SWAP_MARKS) if in_commas else text)
        if score is None or math.isinf(score):
            hint = "Write a number, or leave the cell empty for a run that failed."
            raise BadScore(index, "is not a number", hint)
        scores[index] = score
    return scores


def _number(text: str) -> float | None:
    if _PLAIN.fullmatch(text):
        return float(text)
    return float(re.sub(r"[^-+.0-9]", "", text)) if _GROUPED.fullmatch(text) else None


def _decimal_of(cells: dict[int, str]) -> Decimal:
    with_commas = [index for index, cell in cells.items() if "," in cell]
    if not with_commas:
        return "point"
    has_points = any(cell.rfind(".") > cell.rfind(",") for cell in cells.values())
    for index in with_commas:
        cell = cells[index]
        if cell.rfind(",") > cell.rfind(".") and not _THOUSANDS.fullmatch(cell):
            if has_points:
                raise BadScore(index, "has a decimal comma, and others a point", _SAY_WHICH)
            return "comma"
    if not has_points:
        raise BadScore(with_commas[0], "may have a decimal comma or mark thousands", _SAY_WHICH)
    return "point"
