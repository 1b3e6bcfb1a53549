"""Cutting the long lists of an answer to one page, and leaving the rest of its shape alone."""

from collections.abc import Iterable
from typing import Any

from ares_mcp.arguments import Page


def cut(answer: Any, paths: Iterable[str], page: Page) -> tuple[Any, dict[str, int]]:
    """The answer with one page of each list, and the full length of each list that lost items.

    A path is dotted keys, or "" for the answer itself. One that leads nowhere is passed over, since
    a key may be optional.
    """
    totals: dict[str, int] = {}

    def cut_at(value: Any, keys: list[str], path: str) -> Any:
        if keys and isinstance(value, dict) and keys[0] in value:
            return value | {keys[0]: cut_at(value[keys[0]], keys[1:], path)}
        if keys or not isinstance(value, list | tuple):
            return value
        items = value[page.offset : page.offset + page.limit]
        if len(items) < len(value):
            totals[path] = len(value)
        return items

    for path in paths:
        answer = cut_at(answer, path.split(".") if path else [], path)
    return answer, totals
