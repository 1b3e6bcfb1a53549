"""Where attempts run. This is outside the seal; each attempt records the executor it used."""

from typing import Literal

from ares_core.records import Record

Kind = Literal["local"]
Runtime = Literal["docker", "process"]
Isolation = Literal["sandbox", "none"]


class Executor(Record, frozen=True, kw_only=True):
    v: int
    kind: Kind
    workdir: str
    runtime: Runtime
    isolation: Isolation
    environment: tuple[str, ...] = ()
    """Folders of programs that a stage without an image may read, such as a virtualenv."""

    @property
    def sandboxed(self) -> bool:
        return self.isolation == "sandbox"

    @property
    def machine(self) -> str:
        """A name shared by all executors that draw on the same CPUs, memory and GPUs."""
        return self.kind
