"""Reading the JSON, TOML and YAML that users write."""

import json
from typing import Any, TypeVar

from ares_core.inputs.fields import Invalid
from ares_core.refusal import Refusal

T = TypeVar("T")

MAX_DOCUMENT_BYTES = 4 * 2**20


def read_document(content: bytes, name: str, cls: type[T]) -> T:
    """Parse and check a document. The ending of `name` chooses the syntax."""
    from ares_core.inputs.structuring import structure

    value = parse_document(content, name)
    try:
        return structure(value, cls)
    except Invalid as fault:
        raise Refusal(fault.code, f"{name}: {fault.message}", fault.hint) from None


def parse_document(content: bytes, name: str) -> Any:
    if len(content) > MAX_DOCUMENT_BYTES:
        raise Refusal(
            "document_too_large",
            f"{name} is larger than {MAX_DOCUMENT_BYTES // 2**20} MiB.",
            "Check that this is the file you meant.",
        )
    try:
        text = content.decode("utf-8-sig")
        syntax = _syntax_of(name, text)
        return {"json": _json, "toml": _toml, "yaml": _yaml}[syntax](text)
    except UnicodeDecodeError:
        raise Refusal("bad_document", f"{name} is not UTF-8 text.", "Save it as UTF-8.") from None
    except RecursionError:
        raise Refusal("bad_document", f"{name} is nested too deeply.", "Flatten it.") from None
    except ValueError as fault:
        raise Refusal(
            "bad_document",
            f"{name} is not valid {syntax.upper()}: {fault}.",
            "Correct the file and try again.",
        ) from None


def _syntax_of(name: str, text: str) -> str:
    ending = name.rpartition(".")[2].lower()
    if ending in ("json", "toml", "yaml", "yml"):
        return "yaml" if ending == "yml" else ending
    # Standard input has no ending, so its first statement tells.
    lines = (line.strip() for line in text.splitlines())
    first = next((line for line in lines if line and not line.startswith("#")), "{")
    if first.startswith("{") or (first.startswith("[") and "=" not in text):
        return "json"
    return "toml" if first.startswith("[") or "=" in first.partition(":")[0] else "yaml"


def _json(text: str) -> Any:
    return json.loads(text, object_pairs_hook=_without_repeats)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value: dict[str, Any] = {}
    for key, item in pairs:
        if key in value:
            raise ValueError(f"duplicate key {key!r}")
        value[key] = item
    return value


def _toml(text: str) -> Any:
    import tomllib

    return tomllib.loads(text)


def _yaml(text: str) -> Any:
    # YAML 1.2, in which `no` is text and `1e-3` is a number, and a repeated key is an error.
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    try:
        return YAML(typ="safe", pure=True).load(text)
    except MarkedYAMLError as fault:
        raise ValueError(f"{fault.problem} (line {fault.problem_mark.line + 1})") from None
    except (YAMLError, TypeError) as fault:
        raise ValueError(str(fault)) from None
