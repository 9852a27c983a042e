"""Starting the embedded worker, and stopping in good order, with or without a lifespan."""

import asyncio
import signal
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from types import FrameType

from tactful.app.calls import Tactful
from tactful.server.live.hub import Hub


class Lifecycle:
    """What runs beside the requests: the worker, and the watch for a stop signal.

    It lasts for the server's lifespan. A mounted application has none, so there it starts with the first request.
    """

    def __init__(self, app: Tactful, hub: Hub, has_worker: bool, on_end: Callable[[], Awaitable[None]]) -> None:
        self._app = app
        self._hub = hub
        self._has_worker = has_worker
        self._on_end = on_end
        self._starting = asyncio.Lock()
        self._running: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def lifespan(self, api: object) -> AsyncIterator[None]:
        running = await self.start(is_mounted=False)
        try:
            yield
        finally:
            running.cancel()
            with suppress(asyncio.CancelledError):
                await running

    @property
    def is_started(self) -> bool:
        return self._running is not None

    async def start(self, is_mounted: bool) -> asyncio.Task[None]:
        async with self._starting:
            if self._running is None:
                worker = ExitStack()
                if self._has_worker:
                    await asyncio.to_thread(worker.enter_context, self._app.background())
                self._running = asyncio.create_task(self._until_cancelled(worker, is_mounted))
                await asyncio.sleep(0)  # a task that is cancelled before its first step would never clean up
            return self._running

    async def _until_cancelled(self, worker: ExitStack, is_mounted: bool) -> None:
        try:
            with _stop_signal_held() as signalled:
                await signalled.wait()
                self._hub.close()  # a server waits for its responses to end, and a stream never would
                if is_mounted:  # the host may end the process as soon as it hears the signal
                    await asyncio.to_thread(worker.close)
            await asyncio.Event().wait()
        finally:
            if self._has_worker:
                await asyncio.to_thread(worker.close)
            await self._on_end()
            self._running = None


@contextmanager
def _stop_signal_held() -> Iterator[asyncio.Event]:
    """Keeps the first SIGINT or SIGTERM from the server's own handler until the block ends. A second one passes."""
    loop, signalled = asyncio.get_running_loop(), asyncio.Event()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    theirs = {int(number): handler for number in numbers if callable(handler := signal.getsignal(number))}
    held: list[int] = []
    is_holding = True

    def handle(number: int, frame: FrameType | None) -> None:
        if is_holding and not held and loop.is_running():
            held.append(number)
            loop.call_soon_threadsafe(signalled.set)
        else:
            theirs[number](number, frame)

    for number in theirs:
        signal.signal(number, handle)
    try:
        yield signalled
    finally:
        is_holding = False
        for number, handler in theirs.items():
            if signal.getsignal(number) is handle:
                signal.signal(number, handler)
        for number in held:
            theirs[number](number, None)
