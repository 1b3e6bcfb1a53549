"""Hints are written for someone inside a study. Whoever named its folder must name it again."""

import re
import shlex
from pathlib import Path

from ares_executor import catalog
from ares_executor.study import is_study

_COMMAND = re.compile(r"`ares ([^`]+)`")


def naming_study(hint: str, folder: str) -> str:
    def rewritten(found: re.Match[str]) -> str:
        words = found[1].split(" ")
        for length in (2, 1):
            name, rest = " ".join(words[:length]), words[length:]
            if operation := catalog.operations().get(name):
                is_named = rest and is_study(Path(rest[0]))
                if operation.needs_study and not is_named:
                    return f"`{' '.join(['ares', name, shlex.quote(folder), *rest])}`"
                break
        return found[0]

    return _COMMAND.sub(rewritten, hint)
