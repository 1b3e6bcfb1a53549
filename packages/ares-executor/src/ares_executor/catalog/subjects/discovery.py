from ares_executor.catalog.declarations import Operation, Section

SECTION = Section(
    title="Agents",
    order=90,
    operations=(
        Operation(
            "playbook",
            "Print the workflow of a study and the rules that it keeps.",
            "ares_core.discovery.commands:ShowPlaybook",
            "ares_executor.operations.discovery:playbook",
            example="",
            needs_study=False,
        ),
        Operation(
            "manifest",
            "List this release's commands, record formats, event kinds and MCP tools.",
            "ares_core.discovery.commands:ShowManifest",
            "ares_executor.operations.discovery:manifest",
            example="--json",
            needs_study=False,
        ),
        Operation(
            "mcp",
            "Serve these commands to an agent, as MCP tools over standard input and output.",
            "ares_core.discovery.commands:ServeMcp",
            "ares_executor.operations.discovery:serve_mcp",
            example="--profile experiment",
            needs_study=False,
            tool=None,
        ),
    ),
    formats={"manifest": 1},
)
