from ares_executor.catalog.declarations import Operation, Section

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
    ),
    modules=("ares_core.agents.events", "ares_core.agents.state"),
)
