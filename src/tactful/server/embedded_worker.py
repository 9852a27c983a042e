"""The worker that runs beside the server."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress

from starlette.types import ASGIApp, Receive, Scope, Send

from tactful.app.calls import Tactful
from tactful.model.errors import TactfulError
from tactful.server.problems import problem_response


class EmbeddedWorker:
    """Runs for the server's lifespan. A mounted app has none: there, from the first request until the loop ends."""

    def __init__(self, app: Tactful) -> None:
        self._app = app
        self._starting = asyncio.Lock()
        self._running: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def lifespan(self, api: object) -> AsyncIterator[None]:
        running = await self._start()
        try:
            yield
        finally:
            running.cancel()
            with suppress(asyncio.CancelledError):
                await running

    def middleware(self, app: ASGIApp) -> ASGIApp:
        async def start_then_serve(scope: Scope, receive: Receive, send: Send) -> None:
            if self._running is None and scope["type"] == "http":
                try:
                    await self._start()
                except TactfulError as error:
                    return await problem_response(error)(scope, receive, send)
            return await app(scope, receive, send)

        return start_then_serve

    async def _start(self) -> asyncio.Task[None]:
        async with self._starting:
            if self._running is None:
                background = ExitStack()
                await asyncio.to_thread(background.enter_context, self._app.background())
                self._running = asyncio.create_task(self._until_cancelled(background))
                await asyncio.sleep(0)  # a task that is cancelled before its first step would never clean up
            return self._running

    async def _until_cancelled(self, background: ExitStack) -> None:
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.to_thread(background.close)
            self._running = None
