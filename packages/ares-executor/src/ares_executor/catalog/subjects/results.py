from ares_executor.catalog.declarations import Operation, Section

SECTION = Section(
    title="Tables of results",
    order=55,
    groups={"results": "Bring outside results into a study, or write its attempts as a table."},
    operations=(
        Operation(
            "compare",
            "Test whether methods in a table beat a baseline. This needs no study.",
            "ares_core.results.commands:CompareResults",
            "ares_executor.operations.comparison:compare",
            example="scores.csv --baseline adam --direction min --paired",
            needs_study=False,
            paged=("comparisons", "tasksWithoutBaseline"),
        ),
        Operation(
            "results import",
            "Record outside results for a paper. They stay labelled, and never enter a final.",
            "ares_core.results.commands:ImportResults",
            "ares_executor.operations.results:import_results",
            example="study results.tsv --name overnight",
            writes=True,
            idempotent=True,
            paged=("methods",),
        ),
        Operation(
            "results list",
            "List the imported tables.",
            "ares_core.results.commands:ListImports",
            "ares_executor.operations.results:list_imports",
            example="study",
            paged=("",),
        ),
        Operation(
            "results export",
            "Write every attempt as CSV, TSV or JSON Lines.",
            "ares_core.results.commands:ExportResults",
            "ares_executor.operations.results:export",
            example="study --out attempts.csv",
            paged=("lines",),
            fixed_over_mcp={"out": None, "overwrite": False},
        ),
    ),
    modules=("ares_core.results.events", "ares_core.results.state"),
    publishers={"results.imported": "ares_core.results.state:files"},
)
