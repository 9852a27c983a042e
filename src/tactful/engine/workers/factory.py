"""Putting a worker together from the configuration and the application's own code."""

import asyncio
import logging
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import uvloop

from tactful.channels import Channel, open_channel
from tactful.channels.custom import adapt
from tactful.engine.core import Engine
from tactful.engine.registry import Registry, channel_context
from tactful.engine.sending.outlet import Outlet
from tactful.engine.sending.writer import Writer
from tactful.engine.source import Source
from tactful.engine.workers.background import BackgroundJob, Heartbeat, free_stalled_locks, watch
from tactful.engine.workers.task_runner import TaskRunner
from tactful.engine.workers.worker import Pace, Worker
from tactful.model.errors import ConfigError
from tactful.model.input import shown, suggestion

log = logging.getLogger("tactful")

# The end of a deadline is left to what is in flight, since a send that is cut off may arrive twice.
_SHARE_FOR_CLAIMS = 0.7


def channel_named(engine: Engine, registry: Registry, name: str) -> Channel[Any]:
    table, context = engine.settings.channels[name], channel_context(engine, name)
    if name in registry.channels:
        return adapt(registry.channels[name], table, context)
    return open_channel(table, context)


def assemble(
    engine: Engine,
    registry: Registry,
    pace: Pace,
    only: Collection[str] = (),
    background_jobs: Sequence[BackgroundJob] = (),
) -> Worker:
    """With `only`, the worker runs those kinds of task and nothing else."""
    for kind in only:
        if kind not in registry.tasks:
            hint = suggestion(kind, registry.tasks) or "; name the application with --app module:app"
            raise ConfigError(f"no task is registered as {shown(kind)}{hint}")
    engine.database.prepare()
    kinds = list(only or registry.tasks)
    sources: list[Source[Any]] = [TaskRunner(kind, registry.tasks[kind], engine.now) for kind in kinds]
    delivers = not only and not engine.settings.broken
    if delivers:
        writer = Writer(engine)
        sources += [Outlet(name, channel_named(engine, registry, name), writer) for name in engine.settings.channels]
    beside: list[BackgroundJob] = [
        Heartbeat(engine, delivers, kinds),
        lambda: watch(engine, worker.wake),
        lambda: free_stalled_locks(engine),
    ]
    worker = Worker(engine, sources, delivers, pace, [*beside, *background_jobs])
    return worker


@contextmanager
def running(worker: Worker, *, until_idle: bool = False) -> Iterator[threading.Thread]:
    """Runs it on a thread and a loop of its own, so the caller may be in a loop too. Leaving stops it."""
    failures: list[Exception] = []

    def run() -> None:
        try:
            with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
                runner.run(worker.run(until_idle=until_idle))
        except Exception as error:
            failures.append(error)
            if not until_idle:  # the block may last as long as the program
                log.exception("the worker has stopped, and nothing is sent until it is started again")

    thread = threading.Thread(target=run, name="tactful-worker", daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        worker.stop()
        thread.join()
    if failures:
        raise failures[0]


def send_once(engine: Engine, registry: Registry, seconds: float | None) -> None:
    """Sends what is due. Tasks are left to workers, since they are slow and the caller may be one."""
    if engine.settings.broken:
        return
    worker = assemble(engine, Registry(registry.channels), Pace())
    with running(worker, until_idle=True) as thread:
        thread.join(seconds and seconds * _SHARE_FOR_CLAIMS)
        worker.stop()
        thread.join(seconds and seconds * (1 - _SHARE_FOR_CLAIMS))
        worker.abort()
