"""Running tasks, on the same leases and retries as messages."""

import asyncio
import inspect
import logging
import math
from collections.abc import Callable
from functools import partial

import msgspec
from msgspec.structs import replace

from tactful.channels.threads import Threads
from tactful.engine.calls.tasks import TaskKind
from tactful.engine.core import UnitOfWork
from tactful.engine.documents import as_json
from tactful.engine.source import Flight, Offer, Source
from tactful.model.job import Attempt, Task
from tactful.rules import retry
from tactful.store.reports.outlook import Outlook
from tactful.store.tables import jobs, tasks

log = logging.getLogger("tactful")


class Run(Flight, eq=False):
    job: Task


class TaskRunner(Source[Run]):
    table = jobs.TASKS

    def __init__(self, name: str, kind: TaskKind, now: Callable[[], float]) -> None:
        self.name = name
        self._kind = kind
        self._now = now
        self._threads = Threads(kind.concurrency)

    def offer(self, limit: int, now: float) -> Offer:
        return Offer(min(limit, self._kind.concurrency - self.in_flight))

    def next_claim(self, outlook: Outlook, offer: Offer) -> float:
        return outlook.tasks[self.name] if offer.room > 0 else math.inf

    def has_backlog(self, outlook: Outlook, now: float) -> bool:
        return outlook.tasks[self.name] <= now

    def claim(self, work: UnitOfWork, outlook: Outlook, offer: Offer) -> tuple[list[Run], bool]:
        due = tasks.lock_due(work.tx, self.name, work.now, offer.room)
        taken = [task for task in due if task.state != "sending" or retry.survives_takeover(task, work.now)]
        for task in taken:
            retry.claim(task, work.settings.lease, work.now)
        tasks.update(work.tx, due)
        return [Run(task, task.due or math.inf) for task in taken], bool(due)

    async def carry_out(self, flight: Run) -> None:
        # Even an async task gets a thread, so that one which blocks its loop delays no message.
        await self._threads.run(partial(self.run, flight))

    def run(self, flight: Run) -> None:
        task = flight.job
        try:
            task.result = self._call(task.data)
        except (Exception, SystemExit) as error:
            log.warning("task %s raised %s", task.id, type(error).__name__, extra={"task_id": task.id})
            detail = f"{type(error).__name__}: {error}"[:2000].encode(errors="replace").decode()
            flight.attempts.append(Attempt(self._now(), "retry", detail))
        else:
            flight.attempts.append(Attempt(self._now(), "sent"))

    def landed(self, flight: Run, now: float) -> None:
        super().landed(flight, now)
        if not flight.attempts:
            flight.attempts.append(Attempt(now, "retry", "given up before it ended"))

    def record(self, work: UnitOfWork, flights: list[Run]) -> None:
        concluded = [replace(run.job, log=[*run.job.log]) for run in flights]  # the transaction may run again
        for task, run in zip(concluded, flights, strict=True):
            retry.conclude(task, run.attempts, self._kind.retry, work.now)
        tasks.record(work.tx, concluded)

    def _call(self, data: object) -> object:
        result = self._kind.function(data)
        if inspect.iscoroutine(result):
            result = asyncio.run(result)
        try:
            return msgspec.Raw(as_json(result, "result"))
        except ValueError:  # the work is done, and must not be repeated for the sake of its return value
            return None

    async def close(self) -> None:
        self._threads.close()
