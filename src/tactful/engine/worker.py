"""The worker: turns at the database on one thread, sends on an event loop."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Annotated, Any, TypeVar

from pydantic import Field

from tactful.engine.core import Engine
from tactful.engine.dispatcher import Dispatcher, Turn
from tactful.engine.fan_out import fan_out
from tactful.engine.flights import Flights, renew
from tactful.engine.source import Source
from tactful.model.errors import StorageError
from tactful.model.shape import Shape
from tactful.model.times import Duration

log = logging.getLogger("tactful")
T = TypeVar("T")

# Runs beside the worker until it is cancelled.
Companion = Callable[[], Awaitable[None]]

_CONTENDED_PAUSE = 0.005
_LONGEST_OUTAGE_PAUSE = 2.0


class Pace(Shape):
    # The longest pause between looks. Writes wake a worker sooner, so this bounds only a missed hint.
    poll: Annotated[Duration, Field(gt=0)] = 0.5
    # The most messages or recipients in one transaction. More is faster, and holds the locks longer.
    claim_size: Annotated[int, Field(ge=1, le=10_000)] = 500


class Worker:
    """It runs once. `drain`, `stop` and `abort` may be called from any thread, and before it starts."""

    def __init__(
        self,
        engine: Engine,
        sources: list[Source[Any]],
        fans_out: bool,
        pace: Pace,
        companions: Sequence[Companion],
    ) -> None:
        self._engine = engine
        self._sources = sources
        self._pace = pace
        self._companions = companions
        self._dispatcher = Dispatcher(engine, sources, fans_out)
        self._bell = asyncio.Event()
        self._flights = Flights(engine.now, self._bell.set)
        self._thread = ThreadPoolExecutor(1, "tactful-store")
        self._loop: asyncio.AbstractEventLoop | None = None
        self._draining = self._stopping = self._aborting = False

    def drain(self) -> None:
        """Ends once nothing is due."""
        self._draining = True
        self.wake()

    def stop(self) -> None:
        """Claims no more, and ends when what is in flight is recorded."""
        self._stopping = True
        self.wake()

    def abort(self) -> None:
        """Also gives up what is in flight, to be retried."""
        self._aborting = True
        self.stop()

    def wake(self) -> None:
        if self._loop and not self._bell.is_set():
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._bell.set)

    async def run(self, *, until_idle: bool = False) -> None:
        """With `until_idle` it ends when nothing is due, runs no companions, and raises if the database fails."""
        self._loop = asyncio.get_running_loop()
        self._engine.listeners.add(self.wake)
        beside = [self._keep_leases, *(() if until_idle else self._companions)]
        tasks = [asyncio.create_task(_keep_running(companion)) for companion in beside]
        try:
            await self._take_turns(until_idle)
        finally:
            self._engine.listeners.discard(self.wake)
            self._flights.give_up(self._flights.ending_before(math.inf))
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, *(source.close() for source in self._sources), return_exceptions=True)
            self._thread.shutdown(wait=False)

    async def _take_turns(self, until_idle: bool) -> None:
        failures = 0
        while self._flights or self._flights.finished or not self._stopping:
            self._bell.clear()
            ends_when_idle = until_idle or self._draining
            if self._aborting:
                self._flights.give_up(self._flights.ending_before(math.inf))
            try:
                turn = await self._turn()
            except StorageError as error:
                failures += 1
                if until_idle or (self._stopping and failures * _LONGEST_OUTAGE_PAUSE > self._engine.settings.lease):
                    raise
                log.log(
                    logging.ERROR if failures == 1 else logging.DEBUG,
                    "the database failed; retrying: %s",
                    error,
                )
                await asyncio.sleep(min(0.05 * 2 ** min(failures, 10), _LONGEST_OUTAGE_PAUSE))
                continue
            if failures:
                log.info("the database is back")
                failures = 0
            if turn.moved or self._flights.finished:
                continue
            if not self._flights and (self._stopping or (ends_when_idle and not turn.has_backlog)):
                return
            await self._rest(turn.next_at)

    async def _turn(self) -> Turn:
        now = self._engine.now()
        offers = {} if self._stopping else {each: each.offer(self._pace.claim_size, now) for each in self._sources}
        finished = self._flights.take_finished()
        try:
            turn = await self._on_thread(lambda: self._dispatcher.turn(finished, offers))
        except StorageError:
            self._flights.put_back(finished)
            raise
        for source, flights in turn.claimed.items():
            source.took_off(flights, offers[source], self._engine.now())
            for flight in flights:
                self._flights.start(source, flight)
        if turn.must_fan_out and not self._stopping:
            turn.moved |= await self._on_thread(lambda: self._engine.write(fan_out, self._pace.claim_size))
        return turn

    async def _rest(self, until: float) -> None:
        # Something that is due and yet was not claimed is in another worker's hands for a moment.
        left = until - self._engine.now()
        with suppress(TimeoutError):
            async with asyncio.timeout(min(self._pace.poll, left + 0.001 if left > 0 else _CONTENDED_PAUSE)):
                await self._bell.wait()

    async def _keep_leases(self) -> None:
        lease = self._engine.settings.lease
        renewal: asyncio.Task[None] | None = None
        while True:
            await asyncio.sleep(lease / 10)
            if not self._flights:
                continue
            # Whatever the database is doing, a send is given up before another worker may repeat it.
            self._flights.give_up(self._flights.ending_before(self._engine.now() + lease / 10))
            if renewal is None or renewal.done():
                renewal = asyncio.create_task(self._renew(lease))

    async def _renew(self, lease: float) -> None:
        if ending := self._flights.ending_before(self._engine.now() + lease * 0.7):
            with suppress(StorageError):
                held, until = await self._on_thread(lambda: self._engine.write(renew, ending))
                for _, flight in held:
                    flight.lease_end = until

    async def _on_thread(self, step: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, step)


async def _keep_running(companion: Companion) -> None:
    """A companion that fails is started again, and never stops delivery."""
    pause = 0.1
    while True:
        try:
            return await companion()
        except StorageError as error:
            log.debug("the database failed; retrying: %s", error)
        except Exception:
            log.exception("a part of the worker failed, and starts again")
        await asyncio.sleep(pause := min(2 * pause, 5.0))
