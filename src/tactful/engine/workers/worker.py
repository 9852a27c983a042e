"""The worker: steps at the database on one thread, sends on an event loop."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, TypeVar

from pydantic import Field

from tactful.engine.core import Engine
from tactful.engine.job_queue import JobQueue
from tactful.engine.workers.background import BackgroundJob, keep_running
from tactful.engine.workers.dispatcher import Capacities, Claims, Dispatcher, Step
from tactful.engine.workers.leases import keep_leases
from tactful.engine.workers.outage import Outage
from tactful.engine.workers.running_claims import RunningClaims
from tactful.engine.workers.throttle import FanOutThrottle
from tactful.model.errors import StorageError
from tactful.model.input import InputModel
from tactful.model.priority import NORMAL
from tactful.model.times import Duration

T = TypeVar("T")

_CONTENDED_PAUSE = 0.005
_GATHERING = 0.002
# While prefetched claims keep a channel busy, a step only records, and looks for new work this often.
_LOOK_PAUSE = 0.02
_GRACE_WHEN_CANCELLED = 3.0


class Pace(InputModel):
    """How often a worker looks for work, and how much it takes at once."""

    # The longest pause between looks. Writes wake a worker sooner, so this bounds only a missed hint.
    poll: Annotated[Duration, Field(gt=0)] = 0.5
    # The most messages or recipients in one transaction. More is faster, and holds the locks longer.
    claim_size: Annotated[int, Field(ge=1, le=10_000)] = 500


class Worker:
    """Fans out, sends and runs tasks. It runs once.

    `drain`, `stop` and `abort` may be called from any thread, and before it starts.
    """

    def __init__(
        self,
        engine: Engine,
        queues: list[JobQueue[Any]],
        fans_out: bool,
        pace: Pace,
        background_jobs: Sequence[BackgroundJob],
    ) -> None:
        self._engine = engine
        self._queues = queues
        self._pace = pace
        self._background_jobs = background_jobs
        self._dispatcher = Dispatcher(engine, queues, fans_out)
        self._throttle = FanOutThrottle(pace.claim_size)
        self._outage = Outage(engine.settings.lease)
        self._wakeup = asyncio.Event()
        self._running = RunningClaims(engine.now, engine.settings.lease, self._wakeup.set)
        self._thread = ThreadPoolExecutor(1, "tactful-store")
        self._loop: asyncio.AbstractEventLoop | None = None
        self.on_step: Callable[[], None] = lambda: None
        self._draining = self._stopping = self._aborting = False
        self._next_look = self._retaking_until = 0.0

    def drain(self) -> None:
        """Ends once nothing is due."""
        self._draining = True
        self.wake()

    def stop(self) -> None:
        """Claims no more, and ends when what is in flight is recorded."""
        self._stopping = True
        self.wake()

    def abort(self) -> None:
        """Stops, and also gives up what is in flight, to be retried."""
        self._aborting = True
        self.stop()

    def wake(self) -> None:
        if self._loop and not self._wakeup.is_set():
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._wakeup.set)

    async def run(self, *, until_idle: bool = False) -> None:
        """With `until_idle` it ends when nothing is due, runs no background jobs, and raises if the database fails."""
        self._loop = asyncio.get_running_loop()
        self._engine.listeners.add(self.wake)
        beside = [
            lambda: keep_leases(self._engine, self._running, self._on_thread),
            *(() if until_idle else self._background_jobs),
        ]
        tasks = [asyncio.create_task(keep_running(job)) for job in beside]
        tasks.append(steps := asyncio.create_task(self._take_steps(until_idle)))
        try:
            await asyncio.shield(steps)
        except asyncio.CancelledError:  # what was sent and not recorded would be sent again
            self.stop()
            await asyncio.wait([steps], timeout=_GRACE_WHEN_CANCELLED)
            self.abort()
            await asyncio.wait([steps], timeout=_GRACE_WHEN_CANCELLED)
            raise
        finally:
            self._engine.listeners.discard(self.wake)
            self._running.give_up()
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, *(queue.close() for queue in self._queues), return_exceptions=True)
            self._thread.shutdown(wait=False)

    async def _take_steps(self, until_idle: bool) -> None:
        while self._running or self._running.finished or self._running.has_prefetched or not self._stopping:
            await self._gather()
            self._wakeup.clear()
            ends_when_idle = until_idle or self._draining
            if self._aborting:
                self._running.give_up()
            try:
                step, has_more = await self._step()
            except StorageError as error:
                if until_idle or self._aborting or (self._stopping and self._outage.has_outlasted_leases()):
                    raise
                await self._outage.wait(error)
                continue
            self._outage.end()
            if has_more or self._running.finished:
                continue
            is_idle = not self._running and not self._running.has_prefetched
            if is_idle and (self._stopping or (ends_when_idle and not step.has_backlog)):
                return
            await self._rest(step.next_at)

    async def _step(self) -> tuple[Step, bool]:
        """Returns the step, and whether to go on at once, before any send has ended."""
        now, loop = self._engine.now(), asyncio.get_running_loop()
        capacities = {each: self._running.capacity(each, self._pace.claim_size, now) for each in self._queues}
        if self._stopping:  # what is prefetched still gets the free slots
            capacities = {}
        started, has_prefetched = time.monotonic(), self._running.has_prefetched
        if only_retakes := started < self._retaking_until:
            capacities = {
                queue: replace(each, room=min(each.room, 1), prefetch=min(each.prefetch, 1))
                for queue, each in capacities.items()
            }
        finished, size = self._running.take_finished(), 0
        only_records = has_prefetched and started < self._next_look and self._is_stocked(finished, capacities)
        claim_before = now if only_records else self._running.next_lapse(now)

        def start(claimed: Claims) -> None:
            if claimed or has_prefetched:
                loop.call_soon_threadsafe(self._running.start, claimed)

        def fan_out_size(step: Step) -> int:
            nonlocal size
            size = 0 if self._stopping or only_retakes else self._fan_out_size(step, capacities)
            return size

        try:
            step = await self._on_thread(
                lambda: self._dispatcher.step(finished, capacities, start, fan_out_size, claim_before)
            )
        except StorageError:
            self._running.put_back(finished)
            raise
        if only_records:
            step.next_at = now + _LOOK_PAUSE
        else:
            self._next_look = time.monotonic() + (0.0 if step.next_due.has_urgent(now) else _LOOK_PAUSE)
            self._share_time_with_retakes(step, only_retakes, started, now)
        if size:
            self._throttle.took(size, step.fanned_out, time.monotonic())
        self.on_step()
        has_more = step.moved and (not step.claimed or step.fanned_out >= self._pace.claim_size)
        return step, has_more and not only_records

    def _share_time_with_retakes(self, step: Step, was_for_retakes: bool, started: float, now: float) -> None:
        """A step takes over one lapsed claim, so beside a backlog, small steps get as much time as large ones."""
        if min(step.next_due.leases.values(), default=math.inf) > now:
            self._retaking_until = 0.0
        elif not was_for_retakes:
            self._retaking_until = 2 * time.monotonic() - started

    def _is_stocked(self, finished: Claims, capacities: Capacities) -> bool:
        """Whether all that ended went well, and prefetched claims will fill the slots that it leaves."""
        return bool(finished and capacities) and all(
            self._running.prefetch[queue]
            and not capacities[queue].room + capacities[queue].prefetch
            and all(each.attempts and each.attempts[-1].status == "sent" for each in claims)
            for queue, claims in finished.items()
        )

    def _fan_out_size(self, step: Step, capacities: Capacities) -> int:
        pace = {each: self._running.prefetch[each].recent_sends for each in capacities}
        busiest = max(pace, key=pace.__getitem__, default=None)
        if busiest is None:
            return self._pace.claim_size
        room = capacities[busiest].room + capacities[busiest].prefetch - len(step.claimed.get(busiest, ()))
        return self._throttle.next(pace[busiest], room, step.to_fan_out[0] < NORMAL, time.monotonic())

    async def _gather(self) -> None:
        """A moment's wait for more sends to end lets one transaction serve them all."""
        if self._running.finished and self._running:
            with suppress(TimeoutError):
                async with asyncio.timeout(_GATHERING):
                    while self._running:
                        self._wakeup.clear()
                        await self._wakeup.wait()

    async def _rest(self, until: float) -> None:
        # Something that is due and yet was not claimed is in another worker's hands for a moment.
        left = until - self._engine.now()
        with suppress(TimeoutError):
            async with asyncio.timeout(min(self._pace.poll, left + 0.001 if left > 0 else _CONTENDED_PAUSE)):
                await self._wakeup.wait()

    async def _on_thread(self, step: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, step)
