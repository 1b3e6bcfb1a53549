from ares_executor.catalog.declarations import Operation, Section

SECTION = Section(
    title="This machine",
    order=95,
    operations=(
        Operation(
            "setup",
            "Register `ares mcp` with an agent client. It only previews, unless told to apply.",
            "ares_core.clients.commands:SetUp",
            "ares_executor.operations.setup:set_up",
            example="claude --apply",
            writes=True,
            judges=True,
            needs_study=False,
        ),
        Operation(
            "doctor",
            "Check git, sandboxes, engines, clients and keys, and give the fix for each.",
            "ares_core.clients.commands:Diagnose",
            "ares_executor.operations.doctor:diagnose",
            example="",
            reaches_out=True,
            judges=True,
            needs_study=False,
        ),
    ),
)
