"""Everything in ares that has an effect. `Study` is the way in."""

from ares_executor.study import Study, send

__all__ = ["Study", "send"]
