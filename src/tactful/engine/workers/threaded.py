"""Running a worker on a thread and an event loop of its own, so that the caller may be in a loop too."""

import asyncio
import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvloop

from tactful.engine.core import Engine
from tactful.engine.registry import Registry
from tactful.engine.workers.factory import assemble
from tactful.engine.workers.worker import Pace, Worker
from tactful.model.errors import ConfigError, TactfulError, frames_of

log = logging.getLogger("tactful")

# The end of a deadline is left to what is in flight, since a send that is cut off may arrive twice.
_SHARE_FOR_CLAIMS = 0.7
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0


def check_real_threads(feature: str) -> None:
    """An event loop on a green thread never yields to the others, so the program would hang."""
    gevent, eventlet = sys.modules.get("gevent.monkey"), sys.modules.get("eventlet.patcher")
    if (gevent and gevent.is_module_patched("threading")) or (eventlet and eventlet.is_monkey_patched("thread")):
        name = "gevent" if gevent else "eventlet"
        raise ConfigError(
            f"{feature} cannot run under {name}'s monkey-patching; run `tactful worker` beside this program"
        )


class WorkerThread:
    """Keeps a worker running: one that dies is replaced, and `fault` says why meanwhile."""

    def __init__(self, make: Callable[[], Worker]) -> None:
        check_real_threads("background()")
        self.fault: str | None = None
        self.worker = make()
        self._make = make
        self._ending = threading.Event()
        self._thread = threading.Thread(target=self._run, name="tactful-worker", daemon=True)
        self._thread.start()

    def drain(self, seconds: float) -> None:
        self._ending.set()
        self.worker.drain()
        self._thread.join(seconds)

    def stop(self) -> None:
        self._ending.set()
        while self._thread.is_alive():  # the worker may be replaced at this very moment
            self.worker.stop()
            self._thread.join(0.1)

    def _run(self) -> None:
        pause, is_replacement = _FIRST_PAUSE, False
        while True:
            try:
                if is_replacement:
                    self.worker = self._make()
                    self.worker.on_step = self._note_working
                return _run_on_new_loop(self.worker, until_idle=False)
            except Exception as error:
                self.fault = str(error) if isinstance(error, TactfulError) else type(error).__name__
                log.error("the worker has stopped, and starts again in %g s: %s", pause, frames_of(error))
            if self._ending.wait(pause):
                return None
            pause, is_replacement = min(2 * pause, _LONGEST_PAUSE), True

    def _note_working(self) -> None:
        self.fault = None


def _run_on_new_loop(worker: Worker, until_idle: bool) -> None:
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        runner.run(worker.run(until_idle=until_idle))


@contextmanager
def running(worker: Worker, *, until_idle: bool = False) -> Iterator[threading.Thread]:
    """Runs one worker for the length of a block, and raises what it raised."""
    failures: list[Exception] = []

    def run() -> None:
        try:
            _run_on_new_loop(worker, until_idle)
        except Exception as error:
            failures.append(error)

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
    check_real_threads("sending from this process")
    worker = assemble(engine, Registry(registry.channels), Pace())
    with running(worker, until_idle=True) as thread:
        thread.join(seconds and seconds * _SHARE_FOR_CLAIMS)
        worker.stop()
        thread.join(seconds and seconds * (1 - _SHARE_FOR_CLAIMS))
        worker.abort()
