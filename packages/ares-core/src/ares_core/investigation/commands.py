import attrs

from ares_core.inputs.fields import Command
from ares_core.investigation.views import Investigation


@attrs.frozen(kw_only=True)
class ShowInvestigation(Command[Investigation]):
    pass


@attrs.frozen(kw_only=True)
class CloseInvestigation(Command[Investigation]):
    pass
