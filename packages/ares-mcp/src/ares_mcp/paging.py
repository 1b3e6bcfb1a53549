"""Cutting an answer to a page that an agent has room for, and leaving its shape alone.

Records are cut before they are encoded, so what is not on the page costs nothing.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import msgspec

from ares_executor.catalog.declarations import Operation
from ares_mcp.arguments import Page

PAGE_BYTES = 24_000
"""Some 10,000 tokens of JSON that is full of hashes."""


class Fitted(NamedTuple):
    answer: Any
    totals: dict[str, int]
    """The full length of each list that lost items."""
    limit: int
    left_out: tuple[str, ...]


def fitted(answer: Any, operation: Operation, page: Page) -> Fitted:
    """A page that is too large loses its details, and then items. A page of one is always whole."""
    limit, left_out = page.limit, tuple[str, ...]()

    def shortened(length: int) -> tuple[Any, dict[str, int]]:
        shown, totals = cut(answer, operation.paged, slice(page.offset, page.offset + length))
        for path in left_out:
            shown = _changed(shown, path.split("."), lambda _: msgspec.UNSET)
        return shown, totals

    shown, totals = shortened(limit)
    if limit > 1 and operation.details and size_of(shown) > PAGE_BYTES:
        left_out = operation.details
        shown, totals = shortened(limit)
    # Only the lists count here, since fewer items would make nothing else smaller.
    most = PAGE_BYTES + size_of(shortened(0)[0])
    while limit > 1 and size_of(shown) > most:
        limit //= 2
        shown, totals = shortened(limit)
    return Fitted(shown, totals, limit, left_out)


def cut(answer: Any, paths: Iterable[str], part: slice) -> tuple[Any, dict[str, int]]:
    """The answer with that part of each list, and the full length of each list that lost items.

    A path is dotted keys, or "" for the answer itself. One that leads nowhere is passed over, since
    a key may be optional.
    """
    totals: dict[str, int] = {}

    def part_of(path: str, value: Any) -> Any:
        if not isinstance(value, list | tuple) or len(value[part]) == len(value):
            return value
        totals[path] = len(value)
        return list(value[part])

    for path in paths:
        answer = _changed(answer, path.split(".") if path else [], partial(part_of, path))
    return answer, totals


def size_of(value: Any) -> int:
    return len(msgspec.json.encode(value))


def _changed(value: Any, keys: Sequence[str], change: Callable[[Any], Any]) -> Any:
    if not keys:
        return change(value)
    key, rest = keys[0], keys[1:]
    if isinstance(value, list | tuple):
        return [_changed(item, keys, change) for item in value] or value
    if isinstance(value, dict) and key in value:
        return value | {key: _changed(value[key], rest, change)}
    if isinstance(value, msgspec.Struct) and key in value.__struct_encode_fields__:
        name = value.__struct_fields__[value.__struct_encode_fields__.index(key)]
        return msgspec.structs.replace(
            value, **{name: _changed(getattr(value, name), rest, change)}
        )
    return value
