"""Storing posted events, so that they share commits and no post holds up another."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from starlette.concurrency import run_in_threadpool

from tactful.app.calls import Tactful
from tactful.model.calls import Call, Notify, NotifyMany
from tactful.model.errors import InvalidInput
from tactful.model.results import Receipt
from tactful.server.group_commit import GroupCommit
from tactful.store.drivers.database import Contended
from tactful.store.drivers.pool import PATIENCE

_RETRY_PAUSE = 0.1


class Posts:
    """The way from `POST /v1/events` to the database.

    On PostgreSQL, a post must wait if an application's open transaction has stored the same key. Such a post leaves
    its group, and waits here, where it holds neither a thread nor a connection.
    """

    def __init__(self, app: Tactful) -> None:
        self._app = app
        self._together = GroupCommit[Notify, Receipt](
            lambda events: self._try(NotifyMany.model_construct(events=events))
        )
        self._retrying = asyncio.Lock()

    async def store(self, call: Notify | NotifyMany) -> Any:
        if isinstance(call, Notify) and not call.attachments:  # anything larger would make its group wait
            try:
                return await self._together(call)
            except InvalidInput as error:
                raise error.at(None) from None
            except Contended:
                pass
        return await self._alone(call)

    async def _alone(self, call: Call) -> Any:
        deadline = time.monotonic() + PATIENCE
        with suppress(Contended):
            return await run_in_threadpool(self._try, call)
        while True:
            await asyncio.sleep(_RETRY_PAUSE)
            try:
                async with self._retrying:
                    return await run_in_threadpool(self._try, call)
            except Contended:
                if time.monotonic() > deadline:
                    raise

    def _try(self, call: Call) -> Any:
        return self._app.perform(call, impatient=True)
