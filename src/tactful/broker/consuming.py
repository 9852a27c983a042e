"""Consuming from RabbitMQ. A message is acknowledged only once it is stored, or safe in the dead-letter queue."""

import asyncio
import logging
from contextlib import suppress
from typing import cast

import aio_pika
from aio_pika.abc import AbstractConnection
from aio_pika.exceptions import AMQPError, ChannelNotFoundEntity
from aiormq import Channel, spec
from aiormq.abc import DeliveredMessage
from aiormq.exceptions import ChannelAccessRefused
from yarl import URL

from tactful.broker.batch import Batch
from tactful.config.settings import AmqpSettings
from tactful.engine.core import Engine
from tactful.model.errors import ConfigError, StorageError

log = logging.getLogger("tactful")

BATCH = 250
_PAUSE = 1.0
_PATIENCE = 10.0
_HEARTBEAT = 10  # seconds; the broker takes the queue from a worker that misses two


class Consumer:
    def __init__(self, engine: Engine, settings: AmqpSettings) -> None:
        self._engine = engine
        self._url = _checked_url(settings.url.get_secret_value())
        self._queue, self._dead_queue = settings.queue, f"{settings.queue}.dead"
        self._is_away = False

    async def __call__(self) -> None:
        while True:
            # The client cancels what waits on a broken connection, which must not pass for the worker's stop.
            session = asyncio.create_task(self._session())
            try:
                await asyncio.wait([session])
            finally:
                session.cancel()
                await asyncio.wait([session])
            try:
                session.result()
            except (Exception, asyncio.CancelledError) as error:  # on a cut connection it also raises a bare Exception
                cause = repr(error) if isinstance(error, AMQPError | OSError) else type(error).__name__
                level = logging.DEBUG if self._is_away else logging.ERROR
                log.log(level, "the broker at %s failed; retrying: %s", self._url.host, cause)
            await asyncio.sleep(_PAUSE if self._is_away else _PAUSE / 10)
            self._is_away = True

    async def _session(self) -> None:
        connection = await aio_pika.connect(self._url, timeout=_PATIENCE)
        try:
            await self._consume(connection)
        finally:
            with suppress(Exception):
                async with asyncio.timeout(_PATIENCE):
                    await connection.close()

    async def _consume(self, connection: AbstractConnection) -> None:
        for name in (self._queue, self._dead_queue):
            await _declare(connection, name)
        arrived: asyncio.Queue[DeliveredMessage] = asyncio.Queue()
        channel, tag = await self._take_turn(connection, arrived)
        log.info("consuming from the queue %s", self._queue)
        while not channel.is_closed and tag in channel.consumers:  # the broker ends a consumer whose queue is deleted
            try:
                async with asyncio.timeout(_PAUSE):
                    messages = [await arrived.get()]
            except TimeoutError:
                self._is_away = False
                continue
            messages += [arrived.get_nowait() for _ in range(min(arrived.qsize(), BATCH - 1))]
            await self._take_in(channel, messages)
            self._is_away = False
        raise ConnectionError("the connection or the queue is gone")

    async def _take_turn(
        self, connection: AbstractConnection, arrived: asyncio.Queue[DeliveredMessage]
    ) -> tuple[Channel, str | None]:
        """One worker consumes and the rest stand by, since a cancel must not overtake its event."""
        exclusive = True
        while True:
            channel = await _open(connection)
            while (await channel.queue_declare(self._queue, passive=True)).consumer_count:
                exclusive, self._is_away = True, False
                await asyncio.sleep(_PAUSE)
            await channel.basic_qos(prefetch_count=2 * BATCH)
            try:
                reply = await channel.basic_consume(self._queue, arrived.put, exclusive=exclusive)
            except ChannelAccessRefused:
                if not exclusive:
                    raise
                exclusive = False  # another worker was first, or the queue picks a single consumer by itself
            else:
                return channel, reply.consumer_tag

    async def _take_in(self, channel: Channel, messages: list[DeliveredMessage]) -> None:
        """Holds on to the messages while the database is away: a quorum queue drops one that comes back too often."""
        batch = await asyncio.to_thread(Batch, [(each.body, each.header.properties.message_id) for each in messages])
        while True:
            settling = asyncio.create_task(self._settle(channel, messages, batch))
            try:
                return await asyncio.shield(settling)
            except StorageError as error:
                log.debug("the database failed; retrying: %s", error)
            finally:  # a stop lets the batch finish, so that what is stored is also acknowledged
                with suppress(Exception):
                    # Not `wait_for`, which on Python 3.11 swallows a cancel that comes as its task ends.
                    async with asyncio.timeout(_PATIENCE):
                        await settling
            await asyncio.sleep(_PAUSE)

    async def _settle(self, channel: Channel, messages: list[DeliveredMessage], batch: Batch) -> None:
        await asyncio.to_thread(batch.store, self._engine)
        if not batch.refused:
            await channel.basic_ack(messages[-1].delivery_tag or 0, multiple=True)
            return
        # The stored ones first, so that trouble with the dead-letter queue does not bring them back.
        for position in sorted(range(len(messages)), key=batch.refused.__contains__):
            if position in batch.refused:
                await self._bury(channel, messages[position], batch.refused[position])
            await channel.basic_ack(messages[position].delivery_tag or 0)

    async def _bury(self, channel: Channel, message: DeliveredMessage, reason: str) -> None:
        given = message.header.properties
        # CC would route the copy to further queues.
        headers = {name: value for name, value in (given.headers or {}).items() if name not in ("CC", "BCC")}
        properties = spec.Basic.Properties(
            content_type=given.content_type,
            content_encoding=given.content_encoding,
            correlation_id=given.correlation_id,
            message_id=given.message_id,
            headers=headers | {"x-tactful-reason": reason[:1000].encode(errors="replace").decode()},
            delivery_mode=aio_pika.DeliveryMode.PERSISTENT.value,
        )
        await channel.basic_publish(message.body, routing_key=self._dead_queue, properties=properties, mandatory=True)
        # The reason may quote content, so it travels with the message alone.
        log.warning("broker message %r is invalid, and is now in %s", properties.message_id, self._dead_queue)


async def _open(connection: AbstractConnection) -> Channel:
    """The plain channel, which hands over every message whatever its properties are."""
    return cast(Channel, await (await connection.channel(on_return_raises=True)).get_underlay_channel())


async def _declare(connection: AbstractConnection, name: str) -> None:
    """Takes a queue that exists as it is, whatever its type and arguments."""
    try:
        await (channel := await _open(connection)).queue_declare(name, passive=True)
    except ChannelNotFoundEntity:
        await (channel := await _open(connection)).queue_declare(name, durable=True)
    await channel.close()


def _checked_url(text: str) -> URL:
    with suppress(ValueError):  # whose text may quote the password
        url = URL(text.strip())
        if url.scheme in ("amqp", "amqps") and url.host and "@" not in url.raw_path_qs + url.raw_fragment:
            return url.with_query({"heartbeat": _HEARTBEAT, **url.query})
    raise ConfigError('amqp.url: should be "amqp://USER:PASSWORD@HOST/VHOST", with "/", "?" and "#" percent-encoded')
