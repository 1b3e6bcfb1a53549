from ares_executor.catalog.declarations import Operation, Section

SECTION = Section(
    title="Coming from agent-research",
    order=85,
    operations=(
        Operation(
            "adopt",
            "Take over a study that agent-research wrote. Its ledger's lines stay untouched.",
            "ares_core.adoption.commands:AdoptStudy",
            "ares_executor.operations.adoption:adopt",
            example="study --repo ../candidates",
            writes=True,
            idempotent=True,
            paged=("commitsWithoutFiles",),
        ),
    ),
    modules=("ares_core.adoption.events", "ares_core.ledger.absences"),
)
