"""Who the supervisor is. It is whoever holds one lock, which dies with its holder."""

import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import portalocker

from ares_core.attempts.state import Attempts
from ares_core.ledger.state import State
from ares_executor.folder.files import PRIVATE
from ares_executor.folder.store import Store


def has_work(state: State) -> bool:
    return bool(state[Attempts].queued or state[Attempts].running)


@contextmanager
def taking_office(root: Path) -> Iterator[bool]:
    """Whether the caller is the supervisor, for the length of the block."""
    (root / PRIVATE).mkdir(exist_ok=True)
    with (root / PRIVATE / "supervisor.lock").open("ab") as file:
        try:
            portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
            taken = True
        except portalocker.AlreadyLocked:
            taken = False
        yield taken


def ensure_supervisor(store: Store) -> None:
    """See that work in flight goes on. Every holder of the lock calls this after letting go."""
    if not has_work(store.refresh()):
        return
    with taking_office(store.root) as vacant:
        if not vacant:
            return
    with (store.root / PRIVATE / "supervisor.log").open("ab") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "ares_executor.supervisor", str(store.root)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            start_new_session=True,
        )
    threading.Thread(target=process.wait, daemon=True).start()
