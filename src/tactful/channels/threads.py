"""Threads for a channel whose sends block."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")


class Threads:
    """A pool of one channel's own, so that when it hangs, name lookups and other channels still find a thread."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._pool: ThreadPoolExecutor | None = None

    async def run(self, work: Callable[[], T]) -> T:
        self._pool = self._pool or ThreadPoolExecutor(self._most, "tactful-channel")
        return await asyncio.wrap_future(self._pool.submit(copy_context().run, work))

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait=False)
            self._pool = None
