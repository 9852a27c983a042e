"""The jobs that a worker has in hand."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from tactful.engine.source import Flight, Source

Leased = list[tuple[Source[Any], Flight]]


class Flights:
    def __init__(self, now: Callable[[], float], on_landing: Callable[[], None]) -> None:
        self._now = now
        self._on_landing = on_landing
        self._running: dict[Flight, tuple[Source[Any], asyncio.Task[None]]] = {}
        self.finished: defaultdict[Source[Any], list[Flight]] = defaultdict(list)

    def __len__(self) -> int:
        return len(self._running)

    def start(self, source: Source[Any], flight: Flight) -> None:
        task = asyncio.create_task(self._fly(source, flight))
        task.add_done_callback(partial(self._land, source, flight))
        self._running[flight] = source, task

    async def _fly(self, source: Source[Any], flight: Flight) -> None:
        if self._now() < flight.lease_end:  # or the process stalled, and the job is another worker's by now
            await source.carry_out(flight)

    def _land(self, source: Source[Any], flight: Flight, task: asyncio.Task[None]) -> None:
        del self._running[flight]
        source.landed(flight, self._now())
        self.finished[source].append(flight)
        self._on_landing()

    def take_finished(self) -> dict[Source[Any], list[Flight]]:
        taken, self.finished = self.finished, defaultdict(list)
        return taken

    def put_back(self, unrecorded: dict[Source[Any], list[Flight]]) -> None:
        for source, flights in unrecorded.items():
            self.finished[source] += flights

    def ending_before(self, time: float) -> Leased:
        return [(source, flight) for flight, (source, _) in self._running.items() if flight.lease_end < time]

    def next_lapse(self, now: float) -> float:
        return min((flight.lease_end for flight in self._running if flight.lease_end > now), default=math.inf)

    def give_up(self, ending_before: float = math.inf) -> None:
        for _, flight in self.ending_before(ending_before):
            self._running[flight][1].cancel()
