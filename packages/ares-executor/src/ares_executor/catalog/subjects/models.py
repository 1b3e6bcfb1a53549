from ares_executor.catalog.declarations import Operation, Section


def _consultation(name: str, summary: str, command: str, handler: str) -> Operation:
    return Operation(
        name,
        summary,
        f"ares_core.authoring.commands:{command}",
        f"ares_executor.operations.authoring:{handler}",
        example="study --agent claude",
        writes=True,
        reaches_out=True,
        judges=True,
        fixed_over_mcp={"detach": True},
    )


SECTION = Section(
    title="Models",
    order=66,
    groups={"agent": "Name the models that ares may call, and read what they were asked."},
    operations=(
        Operation(
            "agent set",
            "Define an agent: a preset, any command, or an OpenAI-compatible endpoint.",
            "ares_core.agents.commands:SetAgent",
            "ares_executor.operations.agents:set_agent",
            example="study local --endpoint http://localhost:11434/v1 --model qwen3:8b",
            writes=True,
            idempotent=True,
            # It chooses which program runs on this machine, and where a key is sent.
            tool=None,
        ),
        Operation(
            "agent list",
            "List the agents, and each call with its tokens and cost.",
            "ares_core.agents.commands:ListAgents",
            "ares_executor.operations.agents:list_agents",
            example="study",
            paged=("calls",),
        ),
        Operation(
            "agent transcript",
            "Show the prompt and the reply of one call.",
            "ares_core.agents.commands:ShowTranscript",
            "ares_executor.operations.agents:transcript",
            example="study 1",
        ),
        _consultation(
            "lit triage",
            "Have a model screen the unscreened papers against the scope.",
            "TriagePapers",
            "triage",
        ),
        _consultation(
            "idea propose",
            "Have a model propose ideas from the scope, the cards and the dead ends.",
            "ProposeIdeas",
            "propose_ideas",
        ),
        _consultation(
            "paper write",
            "Have a model revise the manuscript until a revision passes the check.",
            "WritePaper",
            "write_paper",
        ),
        _consultation(
            "review run",
            "Have a model review the current build under a rubric.",
            "RunReview",
            "run_review",
        ),
    ),
    modules=("ares_core.agents.events", "ares_core.agents.state", "ares_core.authoring.events"),
)
