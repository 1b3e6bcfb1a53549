"""Answering calls to this package's functions, one line of JSON each, until the caller is gone."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Callable
from importlib import import_module
from typing import Any

from .errors import explained


def serve(announce: Callable[[], None]) -> None:
    # Programs that we start must neither read the calls nor write among the answers.
    calls, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    announce()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    turn = threading.Lock()

    def answer(call: dict[str, Any]) -> None:
        line = json.dumps({"id": call["id"], **_outcome(call)})
        with turn:
            print(line, file=answers, flush=True)

    for line in calls:
        threading.Thread(target=answer, args=(json.loads(line),), daemon=True).start()
    os._exit(0)  # Threads may be waiting for stages, which go on without us.


def _outcome(call: dict[str, Any]) -> dict[str, Any]:
    try:
        function = getattr(import_module(f".{call['module']}", __package__), call["function"])
        return {"value": function(*call["args"], **call["kwargs"])}
    except Exception as error:  # noqa: BLE001 - the caller would otherwise wait for ever
        return {"error": explained(error).args}
