"""Input documents: files that a gate binds and that a person may edit by hand.

A hand edit reopens the gate. It is never overwritten and never ignored: approval records it.
"""

from ares_core.gates.state import Change
from ares_core.refusal import Refusal


def require_no_hand_edit(
    path: str, gate: str, *, recorded: str | None, on_disk: str | None, wanted: str
) -> None:
    """Refuse to write `wanted` over an unrecorded edit, unless it is that edit."""
    if on_disk is None or on_disk in (recorded, wanted):
        return
    from ares_core.inputs.documents import parse_document

    try:
        same = parse_document(on_disk.encode(), path) == parse_document(wanted.encode(), path)
    except Refusal:
        same = False
    if not same:
        raise Refusal(
            "hand_edited",
            f"{path} was edited by hand, and this command would overwrite the edit.",
            f"To keep the edit, run `ares gate approve {gate}`. To drop it, delete {path} and "
            "run this command again.",
        )


def document_change(path: str, recorded: str | None, on_disk: str | None) -> Change | None:
    if recorded == on_disk:
        return None
    if on_disk is None:
        return Change(path=path, change="removed")
    from difflib import unified_diff

    lines = unified_diff((recorded or "").splitlines(), on_disk.splitlines(), lineterm="", n=2)
    diff = "\n".join(list(lines)[2:])
    return Change(path=path, change="added" if recorded is None else "edited", diff=diff)
