"""Documents that the ledger holds. They were checked when recorded, so no fault needs finding."""

from functools import lru_cache
from typing import Any, TypeVar, get_args, get_origin

import attrs
import msgspec

from ares_core.inputs.fields import key_of, without_none
from ares_core.refusal import Refusal

T = TypeVar("T")


def recorded_value(text: str) -> Any:
    return msgspec.json.decode(text.removeprefix("\ufeff"))


def recorded_document(text: str, cls: type[T]) -> T:
    document: T = _cached(text, cls)  # type: ignore[arg-type]
    return document


@lru_cache(maxsize=64)
def _cached(text: str, cls: type) -> Any:
    return _built(recorded_value(text), cls)


def _built(value: Any, annotation: Any) -> Any:
    kind = without_none(annotation)
    if get_origin(kind) is tuple and isinstance(value, list):
        return [_built(item, get_args(kind)[0]) for item in value]
    if value is None or not attrs.has(kind):
        return value
    fields = {key_of(attribute): attribute for attribute in attrs.fields(kind)}
    for key in value.keys() - fields.keys():
        raise Refusal(
            "unsupported_version",
            f"This version does not know the recorded field `{key}`.",
            "Upgrade ares.",
        )
    return kind(**{fields[key].name: _built(item, fields[key].type) for key, item in value.items()})
