from ares_executor.catalog.declarations import Operation, Section

SECTION = Section(
    title="Gates",
    order=25,
    groups={"gate": "Approve or reject the content that a gate binds."},
    operations=(
        Operation(
            "gate list",
            "Show each gate, and what changed since it was approved.",
            "ares_core.gates.commands:ListGates",
            "ares_executor.operations.gates:list_gates",
            example="study",
            tool="ares_gate",
        ),
        Operation(
            "gate approve",
            "Approve a gate for its current content. Any change to that content reopens it.",
            "ares_core.gates.commands:ApproveGate",
            "ares_executor.operations.gates:approve",
            example='study design --reason "The evaluator matches the task"',
            writes=True,
            tool="ares_gate",
        ),
        Operation(
            "gate reject",
            "Reject a gate's current content, which blocks the work behind it.",
            "ares_core.gates.commands:RejectGate",
            "ares_executor.operations.gates:reject",
            example='study design --reason "The test set overlaps the training set"',
            writes=True,
            tool="ares_gate",
        ),
    ),
    modules=("ares_core.gates.events", "ares_core.gates.state"),
)
