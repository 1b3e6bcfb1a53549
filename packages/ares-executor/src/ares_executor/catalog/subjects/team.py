from ares_executor.catalog.declarations import Operation, Section

SECTION = Section(
    title="Teams",
    order=71,
    groups={"decision": "Keep open questions in view, and record what was decided."},
    operations=(
        Operation(
            "brief",
            "Tell a newcomer the question, the result, what runs, the dead ends and what is next.",
            "ares_core.team.commands:ShowBrief",
            "ares_executor.operations.team:brief",
            example="study --bytes 4000",
        ),
        Operation(
            "decision pending",
            "Raise a question, which stays in the status until a decision answers it.",
            "ares_core.team.commands:RaiseQuestion",
            "ares_executor.operations.team:ask",
            example='study "May we spend the GPU budget on a larger model?"',
            writes=True,
            idempotent=True,
            tool="ares_decision",
        ),
        Operation(
            "decision record",
            "Record what was decided. This passes no gate.",
            "ares_core.team.commands:RecordDecision",
            "ares_executor.operations.team:record",
            example='study "Stay with the small model" --resolves q1',
            writes=True,
            tool="ares_decision",
        ),
        Operation(
            "decision list",
            "List the open questions and the decisions.",
            "ares_core.team.commands:ListDecisions",
            "ares_executor.operations.team:list_decisions",
            example="study",
            tool="ares_decision",
            paged=("open", "answered", "decisions"),
        ),
    ),
    modules=("ares_core.team.events", "ares_core.team.state"),
)
