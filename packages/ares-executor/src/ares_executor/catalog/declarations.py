"""The types that the catalog is written in.

Code is named as `module:attribute` and imported on first use, so that a command pays only for its
own subject.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, NamedTuple, get_args, get_origin

from ares_core.records import Result


def load(name: str) -> Any:
    module, _, attribute = name.partition(":")
    return getattr(import_module(module), attribute)


class Operation(NamedTuple):
    name: str
    """Its words on the command line."""
    summary: str
    command: str
    handler: str
    """A function of a `Session` (or a `Caller`, without a study) and the command."""
    example: str
    """What follows `ares NAME` in a typical call."""
    writes: bool = False
    reaches_out: bool = False
    """Whether it talks to an executor, a service or another tool."""
    idempotent: bool = False
    judges: bool = False
    """Whether an answer that `failed()` makes the CLI exit 1."""
    needs_study: bool = True
    tool: str | None = ""
    """Its MCP tool, if not `ares_` and its words. Operations that share a tool are told apart by
    an `action` argument, which is their last word. None keeps an operation off MCP."""
    paged: tuple[str, ...] = ()
    """The unbounded lists in its answer, as dotted keys. "" is the answer itself."""
    details: tuple[str, ...] = ()
    """The bulky parts of its answer, which MCP leaves out of a page that would be too large. A path
    that passes through a list means each of its items."""
    fixed_over_mcp: Mapping[str, object] = {}
    """Arguments that MCP sets and hides, such as `detach`."""

    @property
    def command_type(self) -> type:
        cls: type = load(self.command)
        return cls

    @property
    def answer_type(self) -> Any:
        """The `Answer` of the `Command[Answer]` among its command's bases."""
        from ares_core.inputs.fields import Command

        classes = self.command_type.__mro__
        bases = (base for cls in classes for base in vars(cls).get("__orig_bases__", ()))
        return next(get_args(base)[0] for base in bases if get_origin(base) is Command)

    @property
    def tool_name(self) -> str | None:
        return f"ares_{self.name.replace(' ', '_')}" if self.tool == "" else self.tool

    def is_failure(self, answer: object) -> bool:
        return self.judges and isinstance(answer, Result) and answer.failed()

    def handle(self, caller: object, command: object) -> Any:
        return load(self.handler)(caller, command)


class GateKind(NamedTuple):
    name: str
    gather: str
    """A function of a `Session` and `approving` that returns the `Gate`. When approving, it also
    stages the content that the approval will store."""
    modes: tuple[str, ...] = ("survey", "experiment")


class GateFamily(NamedTuple):
    """Gates that a study declares for itself."""

    prefix: str
    """How their names start."""
    gather: str
    """A function of a `Session` that returns them as `Gate`s."""
    event: str
    """The kind that declares them, which `Declared` reads. Until then, none is listed."""


class Section(NamedTuple):
    """All that one subject adds to ares."""

    title: str
    order: int
    """Its place in the workflow, which orders help, docs and gates."""
    operations: tuple[Operation, ...]
    modules: tuple[str, ...] = ()
    """Those that define its events and projections."""
    gates: tuple[GateKind, ...] = ()
    gate_families: tuple[GateFamily, ...] = ()
    publishers: Mapping[str, str] = {}
    """For an event kind, or a family that ends in a dot: a function from an `Entry` to the
    `StudyFile`s that it changes."""
    formats: Mapping[str, int] = {}
    """The versions of the records that it stores."""
    groups: Mapping[str, str] = {}
    """A summary for each first word that several of its operations share."""
