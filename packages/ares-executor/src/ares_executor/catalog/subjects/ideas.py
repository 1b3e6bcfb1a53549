from ares_executor.catalog.declarations import Operation, Section

SECTION = Section(
    title="Ideas",
    order=35,
    groups={"idea": "Keep a journal of what was tried, and why it was given up."},
    operations=(
        Operation(
            "idea add",
            "Record a hypothesis, and the commit that tries it. Shows similar dead ends.",
            "ares_core.ideas.commands:AddIdea",
            "ares_executor.operations.ideas:add",
            example="study --file idea.toml",
            writes=True,
        ),
        Operation(
            "idea decide",
            "Refine an idea with another commit, or give it up.",
            "ares_core.ideas.commands:DecideIdea",
            "ares_executor.operations.ideas:decide",
            example='study dropout pivot --reason "No gain" --cause Underfits --attempts 84d880b1',
            writes=True,
        ),
        Operation(
            "idea list",
            "Draw the ideas as a tree, with dead ends and their causes.",
            "ares_core.ideas.commands:ListIdeas",
            "ares_executor.operations.ideas:list_all",
            example="study",
            paged=("ideas",),
        ),
    ),
    modules=("ares_core.ideas.events", "ares_core.ideas.state"),
)
