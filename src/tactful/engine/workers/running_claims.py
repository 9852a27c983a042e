"""The claims that a worker is carrying out, and those that it has yet to record."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from tactful.engine.job_queue import Capacity, Claim, JobQueue, Retakes
from tactful.engine.workers.dispatcher import Claims
from tactful.engine.workers.prefetch import Prefetch

Leased = list[tuple[JobQueue[Any], Claim]]


class RunningClaims:
    """Gives each claim a task on the event loop, as soon as its queue has a slot for it."""

    def __init__(self, now: Callable[[], float], lease: float, on_finished: Callable[[], None]) -> None:
        self._now = now
        self._on_finished = on_finished
        self._running: dict[Claim, tuple[JobQueue[Any], asyncio.Task[None]]] = {}
        self.finished: defaultdict[JobQueue[Any], list[Claim]] = defaultdict(list)
        self.retakes = Retakes()
        self.prefetch: defaultdict[JobQueue[Any], Prefetch] = defaultdict(partial(Prefetch, lease))

    def __len__(self) -> int:
        return len(self._running)

    @property
    def has_prefetched(self) -> bool:
        return any(self.prefetch.values())

    def capacity(self, queue: JobQueue[Any], limit: int, now: float) -> Capacity:
        """Returns how much a step may claim, given that it first records all that has finished."""
        capacity, prefetch = queue.capacity(limit, now), self.prefetch[queue]
        capacity.retakes_from = self.retakes.next_at()
        prefetch.count(self.finished.get(queue, []), now)
        return prefetch.plan(capacity, limit)

    def start(self, claimed: Claims) -> None:
        now, create_task = self._now(), asyncio.get_running_loop().create_task
        for queue, prefetch in self.prefetch.items():
            for claim in claimed.get(queue, ()):
                self.retakes.on_claimed(claim, now)
            starting, given_back = prefetch.admit(claimed.get(queue, []), queue.is_steady, now)
            self._give_back(queue, given_back)
            if starting:
                queue.on_started(starting, now)
            for claim in starting:
                self._running[claim] = queue, create_task(self._carry_out(queue, claim), name="tactful-claim")

    def _give_back(self, queue: JobQueue[Any], claims: list[Claim]) -> None:
        for claim in claims:
            claim.is_given_back = True
            self._finish(queue, claim)

    async def _carry_out(self, queue: JobQueue[Any], claim: Claim) -> None:
        try:
            if self._now() < claim.lease_end:  # or the process stalled, and the job is another worker's by now
                await queue.carry_out(claim)
        finally:
            del self._running[claim]
            queue.on_finished(claim, self._now())
            self._finish(queue, claim)

    def _finish(self, queue: JobQueue[Any], claim: Claim) -> None:
        self.retakes.on_finished(claim)
        self.finished[queue].append(claim)
        self._on_finished()

    def take_finished(self) -> Claims:
        taken, self.finished = self.finished, defaultdict(list)
        return taken

    def put_back(self, unrecorded: Claims) -> None:
        """Recording a claim twice is harmless, since the second time it no longer stands."""
        for queue, claims in unrecorded.items():
            self.finished[queue] += claims

    def ending_before(self, time: float) -> Leased:
        return [(queue, claim) for claim, (queue, _) in self._running.items() if claim.lease_end < time]

    def next_lapse(self, now: float) -> float:
        return min((claim.lease_end for claim in self._running if claim.lease_end > now), default=math.inf)

    def give_up(self, ending_before: float = math.inf) -> None:
        for _, claim in self.ending_before(ending_before):
            # A task that is cancelled before its first step would never finish its claim, so that step goes first.
            claim.lease_end, task = 0.0, self._running[claim][1]
            task.get_loop().call_soon(task.cancel)
        for queue, prefetch in self.prefetch.items() if ending_before == math.inf else ():
            self._give_back(queue, prefetch.take_all())
