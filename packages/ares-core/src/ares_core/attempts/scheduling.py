"""Which queued attempts start now.

Attempts start in order, as the machine has room. One that does not fit holds back those behind it,
so a large attempt is never starved by small ones. A running attempt is assumed to use all of its
time, so parallel starts cannot overshoot the budget. A timed attempt has its machine to itself.
"""

from collections import Counter
from collections.abc import Mapping
from functools import cache, partial

from ares_core.attempts.budget import seconds_left
from ares_core.attempts.events import AttemptCancelled, AttemptStarted
from ares_core.attempts.state import Active, Attempts
from ares_core.design.gate import DesignGate
from ares_core.design.protocol import Budget, Protocol
from ares_core.design.state import Design
from ares_core.ledger.state import State
from ares_core.records import Event, Record


class Capacity(Record, frozen=True, kw_only=True):
    cpus: float
    memory_mb: int
    gpus: tuple[str, ...] = ()


class Cluster(Record, frozen=True, kw_only=True):
    """A scheduler that shares out CPUs, memory and GPUs itself."""

    max_jobs: int


class _Jobs:
    """How many more jobs a cluster may be given."""

    def __init__(self, cluster: Cluster) -> None:
        self.free = cluster.max_jobs

    def fits(self, protocol: Protocol, *, share_cpus: bool) -> bool:
        return self.free > 0

    def gpus_for(self, protocol: Protocol) -> tuple[str, ...]:
        return ("slurm",) * protocol.limits.gpus

    def take(self, protocol: Protocol, gpus: tuple[str, ...]) -> None:
        self.free -= 1


class _Room:
    """What is free on one machine."""

    def __init__(self, capacity: Capacity) -> None:
        self.cpus, self.memory_mb = capacity.cpus, capacity.memory_mb
        self.gpus = list(capacity.gpus)
        self.idle = True
        self.timing = False

    def fits(self, protocol: Protocol, *, share_cpus: bool) -> bool:
        if not self.idle and (self.timing or protocol.is_timed):
            return False
        limits = protocol.limits
        has_cpus = share_cpus or limits.cpus <= self.cpus + 1e-9
        has_rest = self.idle or (has_cpus and limits.memory_mb <= self.memory_mb)
        return has_rest and limits.gpus <= len(self.gpus)

    def gpus_for(self, protocol: Protocol) -> tuple[str, ...]:
        return tuple(self.gpus[: protocol.limits.gpus])

    def take(self, protocol: Protocol, gpus: tuple[str, ...]) -> None:
        self.cpus -= protocol.limits.cpus
        self.memory_mb -= protocol.limits.memory_mb
        self.timing |= protocol.is_timed
        self.gpus = [gpu for gpu in self.gpus if gpu not in gpus]
        self.idle = False


def _budget_of(state: State, conditions: str) -> Budget:
    """A budget that was changed after queueing counts once it is approved."""
    own = state[Attempts].conditions[conditions].protocol.budget
    latest = state[Design].require_protocol().budget
    return (
        latest
        if latest == own or DesignGate.as_recorded(state).view(state).state == "approved"
        else own
    )


def decide_starts(state: State, capacities: Mapping[str, Capacity | Cluster]) -> list[Event]:
    """`capacities` holds the machines that can be reached, by `Executor.machine`."""
    attempts = state[Attempts]
    if not attempts.queued:
        return []
    budget_of = cache(partial(_budget_of, state))
    rooms = {
        machine: _Jobs(each) if isinstance(each, Cluster) else _Room(each)
        for machine, each in capacities.items()
    }
    in_batch: Counter[str | None] = Counter()
    wall, gpu = attempts.wall_seconds, attempts.gpu_seconds

    def hold(active: Active, gpus: tuple[str, ...], allowance: float | None) -> None:
        nonlocal wall, gpu
        conditions = attempts.conditions[active.conditions]
        limits = conditions.protocol.limits
        if room := rooms.get(conditions.executor.machine):
            room.take(conditions.protocol, gpus)
        in_batch[active.batch.id if active.batch else None] += 1
        wall += allowance or 2 * limits.wall_seconds
        gpu += (allowance or 2 * limits.wall_seconds) * limits.gpus

    for active in attempts.running.values():
        hold(active, active.gpus, active.allowance)

    events: list[Event] = []
    for id, active in attempts.queued.items():
        if not rooms:
            break
        if active.batch and in_batch[active.batch.id] >= active.batch.parallel:
            continue
        conditions = attempts.conditions[active.conditions]
        limits, machine = conditions.protocol.limits, conditions.executor.machine
        left = seconds_left(budget_of(active.conditions), wall, gpu, limits.gpus)
        short_of_time = left < 2 * limits.wall_seconds
        if machine not in rooms:
            continue
        if (short_of_time and in_batch.total()) or not rooms[machine].fits(
            conditions.protocol, share_cpus=active.batch is not None
        ):
            del rooms[machine]
        elif left <= 0:
            events.append(AttemptCancelled(id=id, run=active.run, reason="budget-exhausted"))
        else:
            gpus = rooms[machine].gpus_for(conditions.protocol)
            allowance = left if short_of_time else None
            events.append(AttemptStarted(id=id, run=active.run, gpus=gpus, allowance=allowance))
            hold(active, gpus, allowance)
    return events
