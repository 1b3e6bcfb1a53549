"""The process that stays with one stage: it enforces the deadline, copies the logs, and writes the
evidence. It outlives whoever launched it, so all of that holds while ares is gone.
"""

from __future__ import annotations

import os
import signal
import time
from typing import Any

from .evidence import EvidenceError, LogCopy, outputs_in, signature
from .files import read_json, write_json
from .watch import NotStarted, Watch


def main(control: str) -> None:
    spec = read_json(os.path.join(control, "spec.json"))
    # The signal only wakes the warden. The `cancel` file is the message.
    signal.signal(signal.SIGUSR1, lambda *_: None)
    write_json(os.path.join(control, "started"), {"pid": os.getpid()}, durable=True)
    watch = Watch(control, LogCopy(spec["logs"]["stdout"]), LogCopy(spec["logs"]["stderr"]))
    try:
        report = _guard(spec, watch)
    except NotStarted as error:
        report = {"fault": {"reason": "executor-start", "message": str(error)}}
    write_json(os.path.join(control, "ending.json"), report, durable=True)


def _guard(spec: dict[str, Any], watch: Watch) -> dict[str, Any]:
    if "container" in spec:
        from .containers import run
    else:
        from .processes import run

    inputs = [mount["source"] for mount in spec["mounts"] if mount["variable"] == "ARES_CANDIDATE"]
    before = [signature(folder) for folder in inputs]
    receipt = run(spec, watch)
    if receipt is None:
        return {}
    receipt.update(
        startedAt=_timestamp(receipt["startedAt"]),
        endedAt=_timestamp(receipt["startedAt"] + receipt["seconds"]),
        seconds=round(receipt["seconds"], 6),
        stdout=watch.stdout.finish(),
        stderr=watch.stderr.finish(),
    )
    try:
        receipt["outputs"] = outputs_in(spec["mounts"][-1]["source"])
        if before != [signature(folder) for folder in inputs]:
            raise EvidenceError("changed-output", "The candidate's outputs changed while scored.")
    except EvidenceError as error:
        receipt["evidenceError"] = {"reason": error.reason, "message": error.message}
    return {"receipt": receipt}


def _timestamp(seconds: float) -> str:
    return (
        time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{int(seconds % 1 * 1000):03}Z"
    )
