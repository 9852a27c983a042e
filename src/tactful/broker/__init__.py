"""Calls that arrive through RabbitMQ."""

from collections.abc import Awaitable, Callable

from tactful.config.settings import AmqpSettings
from tactful.engine.core import Engine
from tactful.model.errors import MissingExtra


def consumer(engine: Engine, settings: AmqpSettings) -> Callable[[], Awaitable[None]]:
    """A worker's job, which consumes until it is cancelled."""
    try:
        import aio_pika  # noqa: F401 - the extra's package, which brings aiormq

        from tactful.broker.consuming import Consumer
    except ImportError:
        raise MissingExtra("[amqp]", "amqp") from None
    return Consumer(engine, settings)
