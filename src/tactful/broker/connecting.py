"""Connections to RabbitMQ, and the queues on them."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, cast

import aiormq
from aiormq import Channel, Connection
from aiormq.exceptions import AMQPError, ChannelAccessRefused, ChannelNotFoundEntity
from yarl import URL

from tactful.model.errors import ConfigError

PATIENCE = 10.0
_HEARTBEAT = 10  # seconds; the broker takes the queue from a worker that misses two


def checked_url(text: str) -> URL:
    with suppress(ValueError):  # whose text may quote the password
        url = URL(text.strip())
        if url.scheme in ("amqp", "amqps") and url.host and "@" not in url.raw_path_qs + url.raw_fragment:
            return url.with_query({"heartbeat": _HEARTBEAT, **url.query})
    raise ConfigError('amqp.url: should be "amqp://USER:PASSWORD@HOST/VHOST", with "/", "?" and "#" percent-encoded')


@asynccontextmanager
async def connected(url: URL, closing_time: float = PATIENCE, **options: Any) -> AsyncIterator[Connection]:
    async with asyncio.timeout(PATIENCE):
        connection = await aiormq.connect(url, **options)
    try:
        yield connection
    finally:
        with suppress(Exception):
            await connection.close(timeout=closing_time)


async def open_channel(connection: Connection) -> Channel:
    return cast(Channel, await connection.channel(on_return_raises=True))


async def declare(connection: Connection, name: str) -> None:
    """Takes a queue that exists as it is, whatever its type and arguments."""
    try:
        await (channel := await open_channel(connection)).queue_declare(name, passive=True)
    except ChannelAccessRefused:  # since 4.2.6 even looking takes a permission, which publishing does not need
        return
    except ChannelNotFoundEntity:
        await (channel := await open_channel(connection)).queue_declare(name, durable=True)
    await channel.close()


def cause_of(error: BaseException) -> str:
    """On a cut connection the client also raises a bare `Exception`, whose text says nothing."""
    return repr(error) if isinstance(error, AMQPError | OSError) else type(error).__name__


async def failure_of(work: Coroutine[Any, Any, None]) -> BaseException | None:
    """Runs a coroutine apart, since the client cancels what waits on a broken connection, as a worker's stop does."""
    task = asyncio.create_task(work)
    try:
        await asyncio.wait([task])
    finally:
        task.cancel()
        await asyncio.wait([task])
    return asyncio.CancelledError() if task.cancelled() else task.exception()
