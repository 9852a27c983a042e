"""The worker: turns at the database on one thread, sends on an event loop."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, TypeVar

from pydantic import Field

from tactful.engine.core import Engine
from tactful.engine.source import Source
from tactful.engine.workers.background import BackgroundJob, keep_running
from tactful.engine.workers.dispatcher import Dispatcher, Finished, Offers, Turn
from tactful.engine.workers.flights import Flights
from tactful.engine.workers.leases import keep_leases
from tactful.engine.workers.outage import Outage
from tactful.engine.workers.stride import Stride
from tactful.model.errors import StorageError
from tactful.model.input import InputModel
from tactful.model.times import Duration

T = TypeVar("T")

_CONTENDED_PAUSE = 0.005
_GATHERING = 0.002
_GRACE_WHEN_CANCELLED = 3.0


class Pace(InputModel):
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
        background_jobs: Sequence[BackgroundJob],
    ) -> None:
        self._engine = engine
        self._sources = sources
        self._pace = pace
        self._background_jobs = background_jobs
        self._dispatcher = Dispatcher(engine, sources, fans_out)
        self._stride = Stride(pace.claim_size)
        self._outage = Outage(engine.settings.lease)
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
        """With `until_idle` it ends when nothing is due, runs no background jobs, and raises if the database fails."""
        self._loop = asyncio.get_running_loop()
        self._engine.listeners.add(self.wake)
        beside = [
            lambda: keep_leases(self._engine, self._flights, self._on_thread),
            *(() if until_idle else self._background_jobs),
        ]
        tasks = [asyncio.create_task(keep_running(job)) for job in beside]
        tasks.append(turns := asyncio.create_task(self._take_turns(until_idle)))
        try:
            await asyncio.shield(turns)
        except asyncio.CancelledError:  # what was sent and not recorded would be sent again
            self.stop()
            await asyncio.wait([turns], timeout=_GRACE_WHEN_CANCELLED)
            self.abort()
            await asyncio.wait([turns], timeout=_GRACE_WHEN_CANCELLED)
            raise
        finally:
            self._engine.listeners.discard(self.wake)
            self._flights.give_up()
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, *(source.close() for source in self._sources), return_exceptions=True)
            self._thread.shutdown(wait=False)

    async def _take_turns(self, until_idle: bool) -> None:
        while self._flights or self._flights.finished or not self._stopping:
            await self._gather()
            self._bell.clear()
            ends_when_idle = until_idle or self._draining
            if self._aborting:
                self._flights.give_up()
            try:
                turn, has_more = await self._turn()
            except StorageError as error:
                if until_idle or self._aborting or (self._stopping and self._outage.has_outlasted_leases()):
                    raise
                await self._outage.wait(error)
                continue
            self._outage.end()
            if has_more or self._flights.finished:
                continue
            if not self._flights and (self._stopping or (ends_when_idle and not turn.has_backlog)):
                return
            await self._rest(turn.next_at)

    async def _turn(self) -> tuple[Turn, bool]:
        """Records, claims and fans out. Also returns whether to go on at once, before any send has ended."""
        now = self._engine.now()
        offers = {} if self._stopping else {each: each.offer(self._pace.claim_size, now) for each in self._sources}
        finished, lapse = self._flights.take_finished(), self._flights.next_lapse(now)
        try:
            turn = await self._on_thread(lambda: self._dispatcher.turn(finished, offers, lapse))
        except StorageError:
            self._flights.put_back(finished)
            raise
        self._start(turn, offers)
        has_more = turn.moved and not any(turn.claimed.values())
        if turn.must_fan_out and not self._stopping:
            has_more |= await self._fan_out(turn, finished, offers)
        return turn, has_more

    async def _fan_out(self, turn: Turn, finished: Finished, offers: Offers) -> bool:
        spare = {
            each: replace(offer, room=offer.room - len(turn.claimed.get(each, ()))) for each, offer in offers.items()
        }
        ended, room = sum(map(len, finished.values())), sum(spare[each].room for each in finished if each in spare)
        if not (step := self._stride.next(ended, room, turn.has_urgent_events, time.monotonic())):
            return False
        fanned = await self._on_thread(lambda: self._dispatcher.fan_out(step, spare))
        self._stride.took(step, fanned.fanned_out, time.monotonic())
        self._start(fanned, spare)
        return fanned.moved and (fanned.fanned_out >= self._pace.claim_size or not fanned.claimed)

    def _start(self, turn: Turn, offers: Offers) -> None:
        for source, flights in turn.claimed.items():
            source.took_off(flights, offers[source], self._engine.now())
            for flight in flights:
                self._flights.start(source, flight)

    async def _gather(self) -> None:
        """A moment's wait for more sends to end lets one transaction serve them all."""
        if self._flights.finished and self._flights:
            with suppress(TimeoutError):
                async with asyncio.timeout(_GATHERING):
                    while self._flights:
                        self._bell.clear()
                        await self._bell.wait()

    async def _rest(self, until: float) -> None:
        # Something that is due and yet was not claimed is in another worker's hands for a moment.
        left = until - self._engine.now()
        with suppress(TimeoutError):
            async with asyncio.timeout(min(self._pace.poll, left + 0.001 if left > 0 else _CONTENDED_PAUSE)):
                await self._bell.wait()

    async def _on_thread(self, step: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, step)
