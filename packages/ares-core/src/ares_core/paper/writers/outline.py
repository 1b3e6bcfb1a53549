"""The parts of a Markdown manuscript that a typeset paper treats specially."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode as Node

from ares_core.paper.markdown import COMMENT

_UNPRINTED = ("definition", "footnote_reference")
_BIBLIOGRAPHY = ("references", "bibliography")


class Outline(NamedTuple):
    title: Node | None
    """A first heading of level one, if no other heading has that level."""
    byline: list[Node]
    """The paragraphs between the title and an abstract."""
    abstract: list[Node]
    body: list[Node]
    footnotes: dict[str, Node]


def outline(tokens: Sequence[Token], *, has_works: bool) -> Outline:
    root = Node(tokens)
    footnotes = {n.meta["label"]: n for n in root.walk() if n.type == "footnote_reference"}
    body = [node for node in root.children if _is_printed(node)]
    title, byline, abstract = None, [], []
    if [index for index, node in enumerate(body) if node.tag == "h1"] == [0]:
        title = body.pop(0)
    headings = [index for index, node in enumerate(body) if node.type == "heading"] + [len(body)]
    if len(headings) > 1 and _heading(body[headings[0]]) == "abstract":
        first, second = headings[:2]
        byline, abstract, body = body[:first], body[first + 1 : second], body[second:]
    if has_works and body and _heading(body[-1]) in _BIBLIOGRAPHY:
        body.pop()
    return Outline(title, byline, abstract, body, footnotes)


def sole_child(paragraph: Node) -> Node | None:
    children = paragraph.children[0].children
    return children[0] if len(children) == 1 else None


def without_comments(html: str) -> str:
    return COMMENT.sub("", html).strip()


def rows_of(table: Node) -> Iterator[list[Node]]:
    return (row.children for part in table.children for row in part.children)


def alignment(cell: Node) -> str:
    return str(cell.attrs.get("style", "left")).removeprefix("text-align:")


def _heading(node: Node) -> str | None:
    return node.children[0].content.lower() if node.type == "heading" else None


def _is_printed(node: Node) -> bool:
    is_comment = node.type == "html_block" and not without_comments(node.content)
    return node.type not in _UNPRINTED and not is_comment
