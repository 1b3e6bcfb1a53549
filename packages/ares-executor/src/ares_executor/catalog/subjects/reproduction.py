from ares_executor.catalog.declarations import Operation, Section

SECTION = Section(
    title="Reproduction",
    order=56,
    operations=(
        Operation(
            "reproduce",
            "Rerun an attempt or a closed result from its sealed inputs, and compare the scores.",
            "ares_core.reproduction.commands:Reproduce",
            "ares_executor.operations.reproduction:reproduce",
            example="study final --tolerance 0.001",
            writes=True,
            reaches_out=True,
            judges=True,
            needs_study=False,
            paged=("checks",),
            # A manifest's command has no sandbox and no bound on its time.
            fixed_over_mcp={
                "detach": True,
                "manifest": None,
                "project_root": None,
                "isolation": None,
                "cleanup": False,
            },
        ),
    ),
    modules=("ares_core.reproduction.events", "ares_core.reproduction.state"),
)
