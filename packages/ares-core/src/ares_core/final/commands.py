import attrs

from ares_core.final.views import FinalResult, Posthoc
from ares_core.inputs.fields import Command


@attrs.frozen(kw_only=True)
class CloseFinal(Command[FinalResult]):
    pass


@attrs.frozen(kw_only=True)
class ShowPosthoc(Command[Posthoc]):
    pass
