"""Finding the driver's connection inside what a caller passes as `connection=`.

It goes by attributes, so that neither Django nor SQLAlchemy is imported.
"""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Awaiting(NamedTuple):
    """An async psycopg connection, and how blocking code waits for it."""

    connection: Any
    wait: Callable[[Any], Any]


def driver_connection(given: Any) -> object:
    if hasattr(given, "ensure_connection"):  # Django
        given.ensure_connection()
        return given.connection
    if hasattr(given, "get_bind") and not hasattr(given, "run_sync"):  # a SQLAlchemy session
        given = given.connection()
    if hasattr(given, "exec_driver_sql") and not hasattr(given, "run_sync"):  # a SQLAlchemy connection
        if not given.in_transaction():
            given.begin()  # or its `commit()` would see nothing to do
        return given.connection.dbapi_connection
    return given


async def with_async_connection(given: Any, call: Callable[[object], T]) -> T:
    """Runs a blocking call with the connection of a caller who is in an event loop."""
    import asyncio

    if hasattr(given, "run_sync"):  # SQLAlchemy's async session or connection
        if hasattr(given, "get_bind"):
            given = await given.connection()
        if not given.in_transaction():
            await given.begin()
        given = (await given.get_raw_connection()).driver_connection
    if not inspect.iscoroutinefunction(getattr(given, "commit", None)):
        return call(given)  # a blocking connection, which may be bound to this thread
    loop = asyncio.get_running_loop()
    lent = Awaiting(given, lambda step: asyncio.run_coroutine_threadsafe(step, loop).result())
    return await asyncio.to_thread(call, lent)
