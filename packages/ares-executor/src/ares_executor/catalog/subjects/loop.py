from ares_executor.catalog.declarations import GateFamily, Operation, Section

_LISTS = ("iterations", "kept")

SECTION = Section(
    title="The loop",
    order=45,
    groups={"loop": "Let an agent propose changes, and keep only the real gains."},
    operations=(
        Operation(
            "optimize",
            "Improve the number that a benchmark prints, and confirm the gain on reserved seeds.",
            "ares_core.loop.optimizing:Optimize",
            "ares_executor.operations.optimizing:optimize",
            example='. --benchmark "python bench.py" --direction min --goal "Parse faster" '
            "--edit src --proposer claude --iterations 40 --yes",
            writes=True,
            reaches_out=True,
            judges=True,
            needs_study=False,
            # Like `agent set`, it chooses which program runs on this machine.
            tool=None,
        ),
        Operation(
            "auto",
            "Run literature, loop, ablations, final, paper, review and bundle as one plan.",
            "ares_core.loop.pipeline:RunAuto",
            "ares_executor.operations.auto:auto",
            example="study --writer claude --reviewer codex --reviewer gemini",
            writes=True,
            reaches_out=True,
            judges=True,
            tool=None,  # It is `ares run`, which lives only as long as its terminal.
        ),
        Operation(
            "loop set",
            "Set the loop's contract: its goal, proposer, editable paths and budget.",
            "ares_core.loop.commands:SetLoop",
            "ares_executor.operations.loop:set_loop",
            example="study --file loop.toml --repo model",
            writes=True,
            idempotent=True,
            paged=_LISTS,
        ),
        Operation(
            "loop run",
            "Run the loop until it ends, or carry on from where it was stopped.",
            "ares_core.loop.commands:RunLoop",
            "ares_executor.operations.loop:run",
            example="study",
            writes=True,
            reaches_out=True,
            judges=True,
            paged=_LISTS,
            fixed_over_mcp={"detach": True},
        ),
        Operation(
            "loop show",
            "Show every iteration, the kept changes and what is spent.",
            "ares_core.loop.commands:ShowLoop",
            "ares_executor.operations.loop:show",
            example="study",
            paged=_LISTS,
        ),
        Operation(
            "loop stop",
            "End the loop now. What it has kept stays.",
            "ares_core.loop.commands:StopLoop",
            "ares_executor.operations.loop:stop",
            example="study",
            writes=True,
            reaches_out=True,
            idempotent=True,
            paged=_LISTS,
        ),
        Operation(
            "loop ablate",
            "Declare an ablation for each change that the loop kept in the winner.",
            "ares_core.loop.commands:AblateKept",
            "ares_executor.operations.loop:ablate_kept",
            example="study",
            writes=True,
            idempotent=True,
        ),
    ),
    modules=("ares_core.loop.events", "ares_core.loop.state"),
    gate_families=(GateFamily("loop", "ares_executor.gates.loop:declared", event="loop.set"),),
    publishers={
        "loop.set": "ares_core.loop.state:files",
        "loop.ended": "ares_core.loop.state:files",
    },
    formats={"loopContract": 1},
)
