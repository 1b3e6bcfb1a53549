"""From plain JSON values to the attrs classes of commands and documents."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar, get_args

import attrs
import cattrs
from cattrs.gen import make_dict_structure_fn, override

from ares_core.inputs.fields import Invalid, key_of, shown, spec_of
from ares_core.inputs.rules import Items
from ares_core.refusal import listing

T = TypeVar("T")

_converter = cattrs.Converter(forbid_extra_keys=True)


def structure(value: object, cls: type[T], place: str = "") -> T:
    """Build `cls`, or refuse with the path of each fault. `place` prefixes those paths."""
    try:
        return _converter.structure(value, cls)
    except (cattrs.BaseValidationError, _Shape) as error:
        # A misspelt key is also a missing one, and naming the misspelling helps more.
        first, *rest = sorted(_faults(error, place), key=lambda fault: "known" not in fault.fault)
    if rest:
        others = listing(f"`{each.place}` {each.fault}" for each in rest)
        raise Invalid(first.place, first.fault, f"{first.hint} Also, {others}.")
    raise first


class _Shape(Exception):
    """An object was expected, or a list of some length."""


def _nests_documents(annotation: Any) -> bool:
    return attrs.has(annotation) or any(map(_nests_documents, get_args(annotation)))


def _expecting(kind: type, name: str, hook: Callable[..., Any]) -> Callable[[Any, Any], Any]:
    def checked(value: Any, cls: Any) -> Any:
        if not isinstance(value, kind):
            raise _Shape(f"must be {name}, not {shown(value)}")
        return hook(value, cls)

    return checked


def _field_hook(attribute: "attrs.Attribute[Any]") -> Callable[[Any, Any], Any] | None:
    if not _nests_documents(attribute.type):
        # It passes untouched to the field's own check: cattrs would coerce "7" to 7.
        return lambda value, _: value
    if not isinstance(rule := spec_of(attribute).rule, Items):
        return None

    def counted_first(value: Any, cls: Any) -> Any:
        if isinstance(value, list):
            try:
                rule.require_count(len(value))
            except ValueError as fault:
                raise _Shape(str(fault)) from None
        return _converter.structure(value, cls)

    return counted_first


@_converter.register_structure_hook_factory(attrs.has)
def _document_hook(cls: type) -> Callable[[Any, Any], Any]:
    overrides: dict[str, Any] = {
        attribute.name: override(rename=key_of(attribute), struct_hook=_field_hook(attribute))
        for attribute in attrs.fields(cls)
    }
    return _expecting(dict, "an object", make_dict_structure_fn(cls, _converter, **overrides))


@_converter.register_structure_hook_factory(lambda cls: getattr(cls, "__origin__", None) is tuple)
def _list_hook(cls: Any) -> Callable[[Any, Any], Any]:
    items = _converter.get_structure_hook(list[get_args(cls)[0]])  # type: ignore[misc]
    return _expecting(list | tuple, "a list", lambda value, _: items(value, list))  # type: ignore[arg-type]


def _faults(error: BaseException, place: str) -> Iterator[Invalid]:
    if isinstance(error, cattrs.ClassValidationError):
        keys = {attribute.name: key_of(attribute) for attribute in attrs.fields(error.cl)}
        in_fields, others = error.group_exceptions()
        for cause, note in in_fields:
            yield from _faults(cause, f"{place}.{keys[note.name]}".lstrip("."))
        for cause in others:
            yield from _faults(cause, place)
    elif isinstance(error, cattrs.IterableValidationError):
        for cause, item in error.group_exceptions()[0]:
            yield from _faults(cause, f"{place}[{item.index}]")
    elif isinstance(error, cattrs.ForbiddenExtraKeysError):
        known = listing(map(key_of, attrs.fields(error.cl)), most=30)
        unknown = min(map(str, error.extra_fields))
        yield Invalid(unknown, "is not a known field", f"Use only: {known}.").within(place)
    elif isinstance(error, Invalid):
        yield error.within(place)
    elif isinstance(error, KeyError):
        yield Invalid(place, "is missing", f"Add `{place}` and try again.")
    elif isinstance(error, _Shape):
        yield Invalid(place or "document", str(error))
    else:
        raise error
