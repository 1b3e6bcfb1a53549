from ares_executor.catalog.declarations import GateKind, Operation, Section

_HANDLERS = "ares_executor.operations.conclusions"
_CANDIDATE_DETAILS = tuple(
    f"{owner}.{key}"
    for owner in ("baseline", "candidates")
    for key in ("attempts", "perSeed", "pairedSeeds", "pairs")
)
_ABLATION_DETAILS = (
    *("reference.attempts", "reference.perSeed", "ablations.attempts", "ablations.perSeed"),
    *("ablations.paired.pairedSeeds", "ablations.paired.pairs"),
)


def _running(name: str, summary: str, command: str, handler: str, example: str) -> Operation:
    return Operation(
        name,
        summary,
        f"ares_core.phases.commands:{command}",
        f"ares_executor.operations.phases:{handler}",
        example=example,
        writes=True,
        reaches_out=True,
        judges=True,
        paged=("attempts", "failures", "dropped"),
        fixed_over_mcp={"detach": True},
    )


SECTION = Section(
    title="Conclusions",
    order=40,
    groups={
        "investigate": "Compare candidates with the baseline, and choose a winner.",
        "ablate": "Measure what each part of the winner contributes.",
        "final": "Confirm the winner, once, on seeds that nothing else has used.",
        "posthoc": "Look at what was explored after the verdict.",
    },
    operations=(
        Operation(
            "noise",
            "Measure the baseline's spread between seeds, and say how many a gain needs.",
            "ares_core.investigation.noise:MeasureNoise",
            "ares_executor.operations.phases:measure_noise",
            example="study --gain 0.01",
            writes=True,
            reaches_out=True,
            judges=True,
            paged=("perSeed",),
            fixed_over_mcp={"detach": True},
        ),
        _running(
            "investigate run",
            "Race candidates on the open seeds, starting only the attempts that are missing.",
            "RunInvestigation",
            "run_investigation",
            "study --commit dropout --commit wider",
        ),
        Operation(
            "investigate show",
            "Compare each candidate with the baseline, and say which would win.",
            "ares_core.investigation.commands:ShowInvestigation",
            f"{_HANDLERS}:show_investigation",
            example="study",
            paged=("candidates", "excluded"),
            details=_CANDIDATE_DETAILS,
        ),
        Operation(
            "investigate close",
            "Record the winner, or that there is none.",
            "ares_core.investigation.commands:CloseInvestigation",
            f"{_HANDLERS}:close_investigation",
            example="study",
            writes=True,
            paged=("candidates", "excluded"),
            details=_CANDIDATE_DETAILS,
        ),
        Operation(
            "ablate add",
            "Declare a commit that is the winner with one part removed.",
            "ares_core.ablation.commands:AddAblation",
            f"{_HANDLERS}:add_ablation",
            example="study --file ablation.toml",
            writes=True,
        ),
        _running(
            "ablate run",
            "Run the winner and each ablation on the open seeds that they lack.",
            "RunAblations",
            "run_ablations",
            "study",
        ),
        Operation(
            "ablate show",
            "Compare each ablation with the winner.",
            "ares_core.ablation.commands:ShowAblation",
            f"{_HANDLERS}:show_ablation",
            example="study",
            paged=("ablations", "excluded"),
            details=_ABLATION_DETAILS,
        ),
        Operation(
            "ablate close",
            "Record the ablations.",
            "ares_core.ablation.commands:CloseAblation",
            f"{_HANDLERS}:close_ablation",
            example="study",
            writes=True,
            paged=("ablations", "excluded"),
            details=_ABLATION_DETAILS,
        ),
        _running(
            "final run",
            "Run the winner and the baseline, once, on every reserved seed.",
            "RunFinal",
            "run_final",
            "study",
        ),
        Operation(
            "final close",
            "Test the winner's gain on the reserved seeds, and record the verdict.",
            "ares_core.final.commands:CloseFinal",
            f"{_HANDLERS}:close_final",
            example="study",
            writes=True,
            paged=("pairs", "decisive", "attempts"),
        ),
        Operation(
            "posthoc show",
            "List the exploratory attempts, which change no verdict.",
            "ares_core.final.commands:ShowPosthoc",
            f"{_HANDLERS}:show_posthoc",
            example="study",
            paged=("attempts",),
        ),
    ),
    modules=(
        "ares_core.investigation.events",
        "ares_core.investigation.state",
        "ares_core.ablation.events",
        "ares_core.ablation.state",
        "ares_core.final.events",
        "ares_core.final.state",
    ),
    gates=(GateKind("final", "ares_executor.gates.final:final_gate", ("experiment",)),),
    publishers={
        "investigate.closed": "ares_core.investigation.state:files",
        "ablate.closed": "ares_core.ablation.state:files",
        "final.closed": "ares_core.final.state:files",
    },
    formats={"investigateResult": 1, "ablateResult": 1, "finalResult": 1},
)
