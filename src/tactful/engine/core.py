"""What every part of the engine stands on: settings, a database and a clock."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Concatenate, ParamSpec, TypeVar

from tactful.config.settings import Settings
from tactful.model.errors import ConfigError
from tactful.store.drivers import open_database
from tactful.store.drivers.database import Database, Mode
from tactful.store.drivers.transaction import Transaction
from tactful.store.tables import meta, tallies
from tactful.store.tables.tallies import Tally

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(slots=True)
class UnitOfWork:
    """One transaction, at one moment."""

    tx: Transaction
    settings: Settings
    now: float
    tally: Tally = field(default_factory=Tally)
    wakes: bool = False  # set when it leaves something new for a worker


class Engine:
    def __init__(self, settings: Settings, clock: Callable[[], float] | None = None, durable: bool = True) -> None:
        self.settings = settings
        self._clock = clock
        self._durable = durable
        self._enclosing: UnitOfWork | None = None
        self._secrets: dict[str, str] = {}
        self.listeners: set[Callable[[], None]] = set()  # of this process, told after each waking write

    @cached_property
    def database(self) -> Database:
        if not self.settings.database:
            raise ConfigError(self.settings.broken)
        return open_database(self.settings.database, self.settings.lease, durable=self._durable)

    def now(self) -> float:
        return self._clock() if self._clock else self.database.now()

    def read(self, step: Callable[Concatenate[UnitOfWork, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return self.run("read", lambda work: step(work, *args, **kwargs))

    def write(self, step: Callable[Concatenate[UnitOfWork, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """`step` may run again after a deadlock, so it must change nothing but the database."""
        return self.run("write", lambda work: step(work, *args, **kwargs))

    def run(self, mode: Mode, step: Callable[[UnitOfWork], T]) -> T:
        if self._enclosing:
            return step(self._enclosing)

        def in_transaction(tx: Transaction) -> tuple[T, bool]:
            work = UnitOfWork(tx, self.settings, self.now())
            result = step(work)
            if work.tally:
                tallies.add(tx, work.tally, work.now)
            return result, work.wakes

        result, wakes = self.database.run(mode, in_transaction)
        if wakes:
            self.wake()
        return result

    def wake(self) -> None:
        for listener in list(self.listeners):
            listener()
        self.database.hint()

    def inside(self, work: UnitOfWork) -> "Engine":
        """An engine whose reads and writes all join this transaction."""
        joined = copy.copy(self)
        joined._enclosing = work
        return joined

    def kept_secret(self, name: str, make: Callable[[], str]) -> str:
        """Made on first use and kept in the database, so that all nodes have the same."""
        if name not in self._secrets:
            key = f"secret {name}"
            stored = self.read(lambda work: meta.get(work.tx, key))
            self._secrets[name] = stored or self.write(lambda work: meta.keep(work.tx, key, make()))
        return self._secrets[name]

    def close(self) -> None:
        if "database" in vars(self):
            self.database.close()
