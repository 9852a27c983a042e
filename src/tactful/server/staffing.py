"""The worker that runs beside the server."""

import asyncio
import atexit
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager

from starlette.types import ASGIApp, Receive, Scope, Send

from tactful.app.calls import Tactful
from tactful.model.errors import TactfulError
from tactful.server.problems import problem_response


class ResidentWorker:
    """Runs for the server's lifespan. A mounted app has none, so there it runs from the first request to the exit."""

    def __init__(self, app: Tactful) -> None:
        self._app = app
        self._running = ExitStack()
        self._starting = asyncio.Lock()
        self._has_started = False

    @asynccontextmanager
    async def lifespan(self, api: object) -> AsyncIterator[None]:
        await self._start()
        try:
            yield
        finally:
            await asyncio.to_thread(self._stop)

    def middleware(self, app: ASGIApp) -> ASGIApp:
        async def start_then_serve(scope: Scope, receive: Receive, send: Send) -> None:
            if not self._has_started and scope["type"] == "http":
                try:
                    await self._start()
                except TactfulError as error:
                    return await problem_response(error)(scope, receive, send)
            return await app(scope, receive, send)

        return start_then_serve

    async def _start(self) -> None:
        async with self._starting:
            if not self._has_started:
                await asyncio.to_thread(self._running.enter_context, self._app.background())
                self._has_started = True
                atexit.register(self._stop)

    def _stop(self) -> None:
        atexit.unregister(self._stop)
        self._running.close()
        self._has_started = False
