"""Finding the driver's connection inside what a caller passes as `connection=`.

It goes by attributes, so that neither Django nor SQLAlchemy is imported.
"""

import contextvars
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Awaiting(NamedTuple):
    """An async connection, and how blocking code waits for it."""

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
        adapted = given.connection.dbapi_connection
        if not hasattr(adapted, "run_async"):
            return adapted
        # This is the blocking face of an async connection, as `run_sync` and the ORM's events get it.
        if _has_not_begun(adapted.driver_connection):
            given.exec_driver_sql("SELECT 1")
        return Awaiting(adapted.driver_connection, lambda step: adapted.run_async(lambda _: step))
    return given


async def with_async_connection(given: Any, call: Callable[[object], T]) -> T:
    """Runs a blocking call with the connection of a caller who is in an event loop."""
    if hasattr(given, "run_sync"):  # SQLAlchemy's async session or connection
        given = (await given.run_sync(driver_connection)).connection
    if _is_asyncpg(given) or inspect.iscoroutinefunction(getattr(given, "commit", None)):
        return await _call_in_thread(given, call)
    return call(given)  # a blocking connection, which may be bound to this thread


async def _call_in_thread(connection: Any, call: Callable[[object], T]) -> T:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    loop = asyncio.get_running_loop()
    running: list[asyncio.Task[Any]] = []

    async def tracked(step: Any) -> Any:
        running[:] = [asyncio.ensure_future(step)]
        return await running[0]

    lent = Awaiting(connection, lambda step: asyncio.run_coroutine_threadsafe(tracked(step), loop).result())
    # A thread of its own, since calls that wait for a lock could fill the loop's few, and hold up the lock's holder.
    thread = ThreadPoolExecutor(1, "tactful-lent")
    calling = loop.run_in_executor(thread, contextvars.copy_context().run, call, lent)
    thread.shutdown(wait=False)
    try:
        return await asyncio.shield(calling)
    except asyncio.CancelledError:
        # The caller is about to roll back. A statement that came after that would be committed by itself.
        while not calling.done():
            for statement in running:
                statement.cancel()
            running.clear()
            await asyncio.wait([calling], timeout=1)
        raise


def _is_asyncpg(connection: Any) -> bool:
    return hasattr(connection, "is_in_transaction")


def _has_not_begun(connection: Any) -> bool:
    """SQLAlchemy begins asyncpg's transaction only with the first statement that passes through it."""
    return _is_asyncpg(connection) and not connection.is_in_transaction()
