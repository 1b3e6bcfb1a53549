"""The fields of a `--file` document, for `--help`."""

from collections.abc import Iterator
from typing import get_args, get_origin

import attrs

from ares_core.inputs.fields import key_of, spec_of, without_none


def document_fields(cls: type, prefix: str = "") -> Iterator[tuple[str, str]]:
    for attribute in attrs.fields(cls):
        name, kind = prefix + key_of(attribute), without_none(attribute.type)
        optional = "" if attribute.default is attrs.NOTHING else " (optional)"
        yield name, spec_of(attribute).help + optional
        if get_origin(kind) is tuple:
            name, kind = f"{name}[]", get_args(kind)[0]
        if attrs.has(kind):
            yield from document_fields(kind, f"{name}.")
