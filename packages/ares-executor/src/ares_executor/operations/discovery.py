from importlib.metadata import distribution
from importlib.resources import files

from ares_core import __version__
from ares_core.discovery.commands import (
    CommandEntry,
    Manifest,
    Playbook,
    ServeMcp,
    Server,
    ShowManifest,
    ShowPlaybook,
    ToolEntry,
)
from ares_executor import catalog
from ares_executor.catalog.tools import RESULT_TOOL, tools
from ares_executor.catalog.usage import usage_of
from ares_executor.session import Caller


def manifest(caller: Caller, command: ShowManifest) -> Manifest:
    offered = [
        ToolEntry(name=tool.name, read_only=not (tool.writes or tool.reaches_out))
        for tool in tools()
    ]
    return Manifest(
        v=1,
        name="ares",
        version=__version__,
        commands=tuple(
            CommandEntry(name=name, usage=usage_of(each), summary=each.summary, tool=each.tool_name)
            for name, each in catalog.operations().items()
        ),
        formats={name: v for each in catalog.sections() for name, v in each.formats.items()},
        ledger_events=tuple(sorted(catalog.event_kinds())),
        mcp=Server(server="ares", tools=(*offered, ToolEntry(name=RESULT_TOOL, read_only=True))),
    )


def playbook(caller: Caller, command: ShowPlaybook) -> Playbook:
    lines = [(files(catalog) / "playbook.md").read_text("utf-8"), "## Commands"]
    for section in catalog.sections():
        lines += ["", f"### {section.title}", ""]
        lines += [f"- `ares {usage_of(each)}`: {each.summary}" for each in section.operations]
    return Playbook(playbook="\n".join(lines))


def serve_mcp(caller: Caller, command: ServeMcp) -> None:
    # The server is a layer above this one, so it is found and never imported.
    servers = distribution("ares-research").entry_points.select(group="ares.servers")
    servers["mcp"].load()(command)
