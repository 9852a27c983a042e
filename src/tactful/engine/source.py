"""What a worker leases work from: a channel's messages, or one kind of task."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Generic, TypeVar

from msgspec import Struct

from tactful.engine.core import UnitOfWork
from tactful.model.job import Attempt, Job
from tactful.rules.health import Restraint
from tactful.rules.planner import Planner
from tactful.store.reports.outlook import Outlook


class Flight(Struct, eq=False):
    """One claim on a job, from the claim to its record."""

    job: Job
    lease_end: float
    attempts: list[Attempt] = []


@dataclass(slots=True)
class Offer:
    """How much a source can start. It is fixed on the event loop, since claims run on another thread."""

    room: int
    urgent_room: int = 0
    not_before: float = 0.0
    probing: bool = False
    restraints: dict[str, Restraint] = field(default_factory=dict)
    sends_files: bool = False  # whether attachments count toward the memory that a claim takes


F = TypeVar("F", bound=Flight)


class Source(ABC, Generic[F]):
    table: ClassVar[str]
    name: str
    in_flight = 0

    @abstractmethod
    def offer(self, limit: int, now: float) -> Offer: ...

    @abstractmethod
    def next_claim(self, outlook: Outlook, offer: Offer) -> float:
        """When a claim could next find something."""

    @abstractmethod
    def has_backlog(self, outlook: Outlook, now: float) -> bool:
        """Whether something is due that is worth staying for, in a run that ends when idle."""

    @abstractmethod
    def claim(self, work: UnitOfWork, outlook: Outlook, offer: Offer) -> tuple[list[F], bool]:
        """The flights to start, and whether anything at all was moved."""

    def claim_fresh(self, work: UnitOfWork, planner: Planner, offer: Offer) -> list[F]:
        """Takes what it can of a fan-out that is not stored yet."""
        return []

    def took_off(self, flights: list[F], offer: Offer, now: float) -> None:
        self.in_flight += len(flights)

    @abstractmethod
    async def carry_out(self, flight: F) -> None:
        """Adds to the flight's attempts. It raises only when cancelled."""

    def landed(self, flight: F, now: float) -> None:
        self.in_flight -= 1

    @abstractmethod
    def record(self, work: UnitOfWork, flights: list[F]) -> None: ...

    async def close(self) -> None:
        pass
