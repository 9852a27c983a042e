"""What a worker leases work from: a channel's messages, or one kind of task."""

import math
from abc import ABC, abstractmethod
from collections.abc import Awaitable
from dataclasses import dataclass, field
from typing import ClassVar, Generic, TypeVar

from msgspec import Struct

from tactful.engine.core import UnitOfWork
from tactful.engine.planning.fan_out import Pair
from tactful.engine.planning.loader import QueueLoader
from tactful.model.job import Attempt, Job
from tactful.rules.hosts import Restraint
from tactful.rules.retry import times_lost
from tactful.store.reports.next_due import NextDue

# A job that kills its worker usually does so within this time.
_PROVING_TIME = 0.25


class Claim(Struct, eq=False):
    """One lease on a job, from the claim to its record."""

    job: Job
    lease_end: float
    attempts: list[Attempt] = []
    size_bytes: int = 0  # what it counts for in a worker's memory
    goes_first: bool = False  # whether it starts ahead of prefetched claims
    is_given_back: bool = False  # it was prefetched, and never started
    seconds: float = 0.0  # how long its sends took


C = TypeVar("C", bound=Claim)


@dataclass(slots=True)
class Capacity:
    """How much a queue can start. It is fixed on the event loop, since claims run on another thread."""

    room: int
    urgent_room: int = 0
    is_idle: bool = True
    restraints: dict[str, Restraint] = field(default_factory=dict)
    retakes_from: float = 0.0  # when it may take over a job whose lease has lapsed
    prefetch: int = 0  # further claims, which wait for a slot


@dataclass(slots=True)
class Claimed(Generic[C]):
    """What a worker claimed from one queue in one transaction."""

    claims: list[C] = field(default_factory=list)
    moved: bool = False  # whether anything changed, so that another look may follow at once
    behind: list[Pair] = field(default_factory=list)  # to be fanned out before some of its messages may leave
    has_retaken: bool = False


class Retakes:
    """Spaces out the takeover of lapsed claims, so that a job which kills workers takes no other along again."""

    def __init__(self) -> None:
        self._running: dict[Claim, float] = {}

    def next_at(self) -> float:
        return max(self._running.values(), default=0.0)

    def on_claimed(self, claim: Claim, now: float) -> None:
        if claim.job.log and (lost := times_lost(claim.job)):
            self._running[claim] = now + _PROVING_TIME if lost == 1 else math.inf

    def on_finished(self, claim: Claim) -> None:
        self._running.pop(claim, None)


class JobQueue(ABC, Generic[C]):
    """The messages of one channel, or the tasks of one kind, as one worker claims and records them.

    `observe`, `next_claim`, `has_backlog`, the claims and `record` run on the store's thread, in a transaction.
    All else runs on the event loop.
    """

    table: ClassVar[str]
    name: str
    in_flight = 0
    is_steady = False  # whether, at the last look, a claim could wait for its slot without missing a pause or a rate

    @abstractmethod
    def capacity(self, limit: int, now: float) -> Capacity: ...

    def observe(self, next_due: NextDue) -> None:
        """Takes in what a step has read of the due times and the providers."""

    @abstractmethod
    def next_claim(self, next_due: NextDue, capacity: Capacity, now: float) -> float:
        """When a claim could next find something to do."""

    @abstractmethod
    def has_backlog(self, next_due: NextDue, now: float) -> bool:
        """Whether something is due that is worth staying for, in a run that ends when idle."""

    @abstractmethod
    def claim(self, work: UnitOfWork, next_due: NextDue, capacity: Capacity) -> Claimed[C]: ...

    def claim_fresh(self, work: UnitOfWork, loader: QueueLoader, next_due: NextDue, capacity: Capacity) -> list[C]:
        """Claims what it can of the messages that a fan-out has made and not yet stored."""
        return []

    def on_started(self, claims: list[C], now: float) -> None:
        self.in_flight += len(claims)

    @abstractmethod
    def carry_out(self, claim: C) -> Awaitable[None]:
        """Adds to the claim's attempts. It raises only when cancelled."""

    def on_finished(self, claim: C, now: float) -> None:
        self.in_flight -= 1

    @abstractmethod
    def record(self, work: UnitOfWork, claims: list[C]) -> None:
        """Stores how the claims went. The caller has locked the recipients of messages."""

    async def close(self) -> None:
        """Lets go of connections and threads."""
