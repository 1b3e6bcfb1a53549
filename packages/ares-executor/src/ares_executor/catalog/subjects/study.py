from ares_executor.catalog.declarations import Operation, Section

SECTION = Section(
    title="Studies",
    order=1,
    operations=(
        Operation(
            "status",
            "Say where the study stands, and give the next command.",
            "ares_core.study.status:ShowStatus",
            "ares_executor.operations.status:status",
            example="study",
        ),
    ),
    modules=("ares_core.study.events", "ares_core.study.state"),
    publishers={"study.init": "ares_core.study.state:files"},
    formats={"study": 1},
)
