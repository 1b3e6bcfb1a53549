from pathlib import Path

import attrs

from ares_core.ablation.views import Ablation
from ares_core.inputs.fields import Command, field
from ares_core.inputs.rules import Text
from ares_core.loop.contract import Contract
from ares_core.loop.views import LoopView
from ares_core.records import Record


class KeptAblations(Record, frozen=True, kw_only=True):
    ablations: tuple[Ablation, ...]
    entangled: tuple[int, ...]
    """Iterations that cannot be taken out alone, since later changes touch the same lines."""


@attrs.frozen(kw_only=True)
class SetLoop(Command[LoopView]):
    contract: Contract = field("The loop's contract.")
    repo: Path | None = field(
        "The git repository that holds the baseline. Default: the current one, then those that "
        "the study has used.",
        default=None,
    )


@attrs.frozen(kw_only=True)
class RunLoop(Command[LoopView]):
    detach: bool = field("Return at once. `ares loop show` follows it.", default=False)


@attrs.frozen(kw_only=True)
class ShowLoop(Command[LoopView]):
    pass


@attrs.frozen(kw_only=True)
class StopLoop(Command[LoopView]):
    reason: str = field("Why, for the record.", Text(500), default="It was asked to stop.")


@attrs.frozen(kw_only=True)
class AblateKept(Command[KeptAblations]):
    pass
