from ares_executor.catalog.declarations import Operation, Section

SECTION = Section(
    title="Getting started",
    order=0,
    operations=(
        Operation(
            "demo",
            "Run a small real study on handwritten digits, from question to paper, offline.",
            "ares_core.study.demo:RunDemo",
            "ares_executor.operations.demo:demo",
            example="digits",
            writes=True,
            reaches_out=True,
            needs_study=False,
            tool=None,
        ),
        Operation(
            "init",
            "Create a study, empty or from a template that is ready to run.",
            "ares_core.study.commands:InitStudy",
            "ares_executor.operations.creation:init",
            example='study --question "Does dropout help?" --mode experiment',
            writes=True,
            needs_study=False,
        ),
    ),
)
