"""The JSON spellings that hashes are taken over.

They follow JavaScript, so that tools in either language agree on every digest: `1.0` prints as
`1`, and keys sort by UTF-16 code unit.
"""

import hashlib
import math
from typing import Any

import msgspec

_AS_THEY_ARE = frozenset({str, int, bool, type(None)})


def sha256(content: bytes | str) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def compact(value: object) -> bytes:
    """No spaces, keys in their given order."""
    return msgspec.json.encode(_spelled(msgspec.to_builtins(value), sort=False))


def canonical(value: object) -> bytes:
    """No spaces, keys sorted at every depth."""
    return msgspec.json.encode(_spelled(msgspec.to_builtins(value), sort=True))


def pretty(value: object) -> bytes:
    """The form of a study's files."""
    return msgspec.json.format(compact(value), indent=2) + b"\n"


def json_value(value: object) -> Any:
    """As it would be read back from JSON, with lists for tuples and dicts for records."""
    return msgspec.json.decode(msgspec.json.encode(value))


def digest(value: object) -> str:
    """The hash of a value, whatever the order of its keys."""
    return sha256(canonical(value))


def utf16_order(text: str) -> bytes:
    return text.encode("utf-16-be")


def number_text(number: float) -> str:
    """The shortest digits that read back as `number`, placed as JavaScript places them."""
    if not math.isfinite(number):
        raise ValueError(f"{number} has no JSON form")
    if number == 0:
        return "0"
    mantissa, _, exponent = repr(number).partition("e")
    if not exponent:
        return mantissa.removesuffix(".0")
    power = int(exponent)
    if not -7 < power < 21:
        return f"{mantissa}e{power:+}"
    sign = "-" if number < 0 else ""
    digits = mantissa.lstrip("-").replace(".", "")
    return sign + (digits.ljust(power + 1, "0") if power > 0 else f"0.{'0' * (-power - 1)}{digits}")


def _spelled(value: object, *, sort: bool) -> object:
    """Changes dicts in place, so that a large value is never held twice."""
    if isinstance(value, float):
        is_plain = 1e-4 <= abs(value) < 1e15 and not value.is_integer()
        return value if is_plain else msgspec.Raw(number_text(value))
    if isinstance(value, dict):
        for key, item in value.items():
            if type(item) not in _AS_THEY_ARE:
                value[key] = _spelled(item, sort=sort)
        if sort or any(map(str.isdigit, value)):
            keys = sorted(value, key=utf16_order) if sort else sorted(value, key=_indices_first)
            return {key: value[key] for key in keys}
    elif isinstance(value, list | tuple):
        return [item if type(item) in _AS_THEY_ARE else _spelled(item, sort=sort) for item in value]
    return value


def _indices_first(key: str) -> float:
    is_index = key.isdigit() and key.isascii() and (key == "0" or key[0] != "0")
    return int(key) if is_index and int(key) < 2**32 - 1 else math.inf
