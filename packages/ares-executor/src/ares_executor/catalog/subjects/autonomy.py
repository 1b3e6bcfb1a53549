from ares_executor.catalog.declarations import Operation, Section

SECTION = Section(
    title="Autonomy",
    order=72,
    groups={"autonomy": "Say how much of the study goes ahead without a person."},
    operations=(
        Operation(
            "autonomy show",
            "Show the study's autonomy, and what it means.",
            "ares_core.study.autonomy:ShowAutonomy",
            "ares_executor.operations.autonomy:show",
            example="study",
            tool="ares_autonomy",
        ),
        Operation(
            "autonomy set",
            "Change the study's autonomy. An agent may only tighten it.",
            "ares_core.study.autonomy:SetAutonomy",
            "ares_executor.operations.autonomy:change",
            example="study copilot",
            writes=True,
            idempotent=True,
            tool="ares_autonomy",
        ),
    ),
    publishers={"study.autonomy": "ares_core.study.state:files"},
)
