from ares_executor.catalog.declarations import Operation, Section

SECTION = Section(
    title="The record",
    order=80,
    operations=(
        Operation(
            "log",
            "Show who did what, and when.",
            "ares_core.ledger.commands:ShowLog",
            "ares_executor.operations.log:log",
            example="study --type gate --actor agent",
        ),
        Operation(
            "verify",
            "Check the hash chain, replay it, and compare every stored file and cache.",
            "ares_core.ledger.commands:VerifyStudy",
            "ares_executor.operations.verification:verify",
            example="study --repair",
            writes=True,
            idempotent=True,
            judges=True,
            paged=("differences",),
        ),
    ),
    modules=(
        "ares_core.ledger.events",
        "ares_core.ledger.outline",
        "ares_core.ledger.requests",
    ),
    formats={"ledgerEvent": 2},
)
