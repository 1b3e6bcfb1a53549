"""The JSON spellings that hashes are taken over.

They follow JavaScript, so that tools in either language agree on every digest: `1.0` prints as
`1`, and keys sort by UTF-16 code unit.
"""

import hashlib
import math

import msgspec


def sha256(content: bytes | str) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def compact(value: object) -> bytes:
    """No spaces, keys in their given order."""
    return msgspec.json.encode(_spelled(msgspec.to_builtins(value), sort=False))


def canonical(value: object) -> bytes:
    """No spaces, keys sorted at every depth."""
    return msgspec.json.encode(_spelled(msgspec.to_builtins(value), sort=True))


def pretty(value: object, indent: int = 2) -> bytes:
    """The form of a study's files."""
    return msgspec.json.format(compact(value), indent=indent) + b"\n"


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
    if isinstance(value, float):
        return msgspec.Raw(number_text(value))
    if isinstance(value, dict):
        keys = sorted(value, key=utf16_order) if sort else sorted(value, key=_indices_first)
        return {key: _spelled(value[key], sort=sort) for key in keys}
    if isinstance(value, list | tuple):
        return [_spelled(item, sort=sort) for item in value]
    return value


def _indices_first(key: str) -> float:
    is_index = key.isdigit() and key.isascii() and (key == "0" or key[0] != "0")
    return int(key) if is_index and int(key) < 2**32 - 1 else math.inf
