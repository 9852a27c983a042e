"""Bounding the prefetched messages by their bytes, which RabbitMQ can do only by their number."""

import asyncio
from collections import deque
from typing import Any, cast

from aiormq.abc import DeliveredMessage
from aiormq.connection import TCPTransportFactory, TLSTransportFactory, TransportFactory
from yarl import URL

BATCH = 250
PREFETCH_COUNT = 2 * BATCH
BATCH_BYTES = 4 * 2**20
PREFETCH_BYTES = 2 * BATCH_BYTES


class Prefetch(TransportFactory):
    """The messages that wait for their batch. While they are too large, their connection's socket is left unread."""

    def __init__(self) -> None:
        self._messages: deque[DeliveredMessage] = deque()
        self._bytes = 0
        self._is_closed = False
        self._has_messages = asyncio.Event()
        self._has_room = asyncio.Event()
        self._signal()

    async def create(self, url: URL, **options: Any) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        factory = TLSTransportFactory() if url.scheme == "amqps" else TCPTransportFactory()
        reader, writer = await factory.create(url, **options)
        return cast(asyncio.StreamReader, _PausingReader(reader, self._has_room)), writer

    async def add(self, message: DeliveredMessage) -> None:
        if not self._is_closed:
            self._messages.append(message)
            self._bytes += len(message.body)
            self._signal()

    async def next_batch(self) -> list[DeliveredMessage]:
        await self._has_messages.wait()
        batch, size = [], 0
        for _ in range(min(len(self._messages), BATCH)):
            batch.append(self._messages.popleft())
            if (size := size + len(batch[-1].body)) >= BATCH_BYTES:
                break
        self._bytes -= size
        self._signal()
        return batch

    def close(self) -> None:
        """Reads on and keeps nothing, so that the broker's last word gets through. It takes the messages back."""
        self._is_closed = True
        self._messages.clear()
        self._bytes = 0
        self._signal()

    def _signal(self) -> None:
        for event, holds in ((self._has_messages, self._messages), (self._has_room, self._bytes < PREFETCH_BYTES)):
            event.set() if holds else event.clear()


class _PausingReader:
    """A stream that gives no bytes until there is room for them, so that TCP holds back the broker."""

    def __init__(self, reader: asyncio.StreamReader, has_room: asyncio.Event) -> None:
        self._reader = reader
        self._has_room = has_room

    async def readexactly(self, count: int) -> bytes:
        await self._has_room.wait()
        return await self._reader.readexactly(count)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reader, name)
