"""Limits on a field's value. Each rule both checks a value and describes itself as JSON Schema."""

import re
from collections import Counter
from typing import Any, NamedTuple, Protocol

from ares_core.wording import squeezed


class Rule(Protocol):
    def apply(self, value: Any) -> Any:
        """Return the value as it is stored, or raise `ValueError` with a phrase like "must ..."."""

    def schema(self) -> dict[str, Any]: ...


class Text(NamedTuple):
    """Trimmed text that is not blank."""

    longest: int

    def apply(self, value: str) -> str:
        trimmed = value.strip().strip("\ufeff").strip()
        if not trimmed:
            raise ValueError("must not be blank")
        if len(trimmed) > self.longest:
            raise ValueError(f"must be at most {self.longest} characters, not {len(trimmed)}")
        return trimmed

    def schema(self) -> dict[str, Any]:
        return {"minLength": 1, "maxLength": self.longest}


class Line(Text):
    """Text for a table's cell or a heading, in which any run of white space is one space."""

    def apply(self, value: str) -> str:
        return super().apply(squeezed(value))


class Verbatim(NamedTuple):
    """Text that is kept exactly as given."""

    longest: int

    def apply(self, value: str) -> str:
        if len(value) > self.longest:
            raise ValueError(f"must be at most {self.longest} characters, not {len(value)}")
        return value

    def schema(self) -> dict[str, Any]:
        return {"maxLength": self.longest}


class Range(NamedTuple):
    lowest: float
    highest: float | None = None

    def apply(self, value: float) -> float:
        if self.highest is None and value < self.lowest:
            raise ValueError(f"must be at least {self.lowest}, not {value}")
        if self.highest is not None and not self.lowest <= value <= self.highest:
            raise ValueError(f"must be from {self.lowest} to {self.highest}, not {value}")
        return value

    def schema(self) -> dict[str, Any]:
        return {"minimum": self.lowest} | (
            {} if self.highest is None else {"maximum": self.highest}
        )


class Pattern(NamedTuple):
    expression: str
    meaning: str

    def apply(self, value: str) -> str:
        if not re.fullmatch(self.expression, value):
            raise ValueError(f"must be {self.meaning}, not {value[:80]!r}")
        return value

    def schema(self) -> dict[str, Any]:
        return {"pattern": f"^(?:{self.expression})$"}


class Items(NamedTuple):
    fewest: int
    most: int
    each: Rule | None = None
    distinct: bool = False

    def require_count(self, count: int) -> None:
        if not self.fewest <= count <= self.most:
            raise ValueError(f"must have {self.fewest} to {self.most} items, not {count}")

    def apply(self, value: tuple[Any, ...]) -> tuple[Any, ...]:
        self.require_count(len(value))
        items = []
        for index, item in enumerate(value, start=1):
            try:
                items.append(self.each.apply(item) if self.each else item)
            except ValueError as fault:
                raise ValueError(f"item {index} {fault}") from None
        if self.distinct and len(set(items)) < len(items):
            repeated = next(item for item, count in Counter(items).items() if count > 1)
            raise ValueError(f"must not repeat {repeated!r}")
        return tuple(items)

    def schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"minItems": self.fewest, "maxItems": self.most}
        return schema | ({"items": self.each.schema()} if self.each else {})


NAME = Pattern(
    r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}",
    "a name of 1 to 64 letters, digits, `_` or `-` that starts with a letter or digit",
)
REVISION = Pattern(r"[^-\s][^\r\n]{0,499}", "a git revision, such as a branch or a commit id")
SEED = Range(-(2**31), 2**31 - 1)


def is_commit_id(revision: str) -> bool:
    """Whether this is a whole SHA-1 or SHA-256 commit id, as ares stores it."""
    return re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", revision) is not None
