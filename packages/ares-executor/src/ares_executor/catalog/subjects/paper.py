from ares_executor.catalog.declarations import Operation, Section

SECTION = Section(
    title="Paper",
    order=60,
    groups={"paper": "Write a paper whose numbers come from the ledger."},
    operations=(
        Operation(
            "paper draft",
            "Write a first manuscript from the ledger. It never replaces one.",
            "ares_core.paper.commands:DraftPaper",
            "ares_executor.operations.papers:write_draft",
            example="study --format latex",
            writes=True,
        ),
        Operation(
            "paper refs",
            "List every value, table and figure that a manuscript can cite now.",
            "ares_core.paper.commands:ListReferences",
            "ares_executor.operations.papers:list_references",
            example="study --match final",
            paged=("refs",),
        ),
        Operation(
            "paper check",
            "Check that each number comes from the ledger and each citation is verified.",
            "ares_core.paper.commands:CheckPaper",
            "ares_executor.operations.papers:check",
            example="study",
            judges=True,
            paged=("placeholders", "findings", "literals"),
        ),
        Operation(
            "paper build",
            "Fill in a manuscript that passes the check, and record it with its evidence.",
            "ares_core.paper.commands:BuildPaper",
            "ares_executor.operations.papers:build",
            example="study",
            writes=True,
        ),
        Operation(
            "paper builds",
            "List the builds, with those that were superseded.",
            "ares_core.paper.commands:ListBuilds",
            "ares_executor.operations.papers:list_builds",
            example="study",
            paged=("",),
        ),
    ),
    modules=("ares_core.paper.events", "ares_core.paper.state"),
    publishers={"paper.built": "ares_core.paper.state:files"},
    formats={"paperEvidence": 1},
)
