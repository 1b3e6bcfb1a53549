from ares_executor.catalog.declarations import Operation, Section

SECTION = Section(
    title="Memory",
    order=75,
    groups={"skill": "Propose a procedure that worked, for use in later studies."},
    operations=(
        Operation(
            "lessons",
            "Find what earlier studies learned, ranked by relevance and age.",
            "ares_core.memory.commands:FindLessons",
            "ares_executor.operations.memory:lessons",
            example='study --for "tune the learning rate"',
            reaches_out=True,
        ),
        Operation(
            "archive",
            "Preview the study's dead ends, findings and decisions as notes; confirm to keep them.",
            "ares_core.memory.commands:ArchiveStudy",
            "ares_executor.operations.memory:archive",
            example="study",
            writes=True,
            reaches_out=True,
            paged=("notes",),
        ),
        Operation(
            "skill propose",
            "Write a reusable procedure to proposals/skills/, with its evidence.",
            "ares_core.memory.commands:ProposeSkill",
            "ares_executor.operations.memory:propose_skill",
            example="study --file skill.toml",
            writes=True,
        ),
        Operation(
            "skill decide",
            "Accept, reject or withdraw a proposed skill, for good.",
            "ares_core.memory.commands:DecideSkill",
            "ares_executor.operations.memory:decide_skill",
            example='study warm-up reject --reason "It did not carry over"',
            writes=True,
        ),
        Operation(
            "skill list",
            "List the proposed skills, and what became of each.",
            "ares_core.memory.commands:ListSkills",
            "ares_executor.operations.memory:list_skills",
            example="study",
        ),
    ),
    modules=("ares_core.memory.events", "ares_core.memory.state"),
    publishers={"skill.proposed": "ares_core.memory.state:files"},
    formats={"skillProposal": 1},
)
