from ares_executor.catalog.declarations import GateKind, Operation, Section

_FILES = "ares_core.design.state:files"

SECTION = Section(
    title="Design",
    order=20,
    groups={"executor": "Choose and check where attempts run."},
    operations=(
        Operation(
            "protocol",
            "Set what runs, what is measured, and the limits and budget.",
            "ares_core.design.commands:SetProtocol",
            "ares_executor.operations.design:set_protocol",
            example="study --file protocol.toml",
            writes=True,
            tool="ares_protocol_set",
        ),
        Operation(
            "selection",
            "Set how the winner is chosen. Only attempts queued after it count.",
            "ares_core.design.commands:SetSelection",
            "ares_executor.operations.design:set_selection",
            example="study --file selection.toml --repo .",
            writes=True,
            tool="ares_selection_set",
        ),
        Operation(
            "final seeds",
            "Reserve unused seeds, which only the final may spend.",
            "ares_core.design.commands:ReserveSeeds",
            "ares_executor.operations.design:reserve_seeds",
            example="study --file final.toml",
            writes=True,
        ),
        Operation(
            "executor set",
            "Choose the machine and runtime for attempts.",
            "ares_core.design.commands:SetExecutor",
            "ares_executor.operations.executors:set_executor",
            example="study --kind local --runtime process --environment .venv",
            writes=True,
        ),
        Operation(
            "executor check",
            "Pull missing images, run a probe in each stage, and report what it saw.",
            "ares_core.design.commands:CheckExecutor",
            "ares_executor.operations.executors:check_executor",
            example="study",
            writes=True,
            reaches_out=True,
            judges=True,
        ),
    ),
    modules=("ares_core.design.events", "ares_core.design.state"),
    gates=(GateKind("design", "ares_executor.gates.design:design_gate", ("experiment",)),),
    publishers=dict.fromkeys(
        ("protocol.set", "selection.set", "final.seeds.set", "executor.set"), _FILES
    ),
    formats={
        "experimentProtocol": 1,
        "experimentSelection": 1,
        "experimentFinalSeeds": 1,
        "executor": 1,
    },
)
