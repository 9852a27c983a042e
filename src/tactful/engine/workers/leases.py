"""Keeping the leases on jobs that take long."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.workers.running_claims import Leased, RunningClaims
from tactful.model.errors import StorageError
from tactful.store.tables import jobs


async def keep_leases(
    engine: Engine, running: RunningClaims, on_thread: Callable[[Callable[[], Any]], Awaitable[Any]]
) -> None:
    lease = engine.settings.lease

    async def renew(ending: Leased) -> None:
        with suppress(StorageError):
            held, until = await on_thread(lambda: engine.write(_extend, ending))
            for _, claim in held:
                claim.lease_end = until

    renewal: asyncio.Task[None] | None = None
    while True:
        await asyncio.sleep(lease / 10)
        if not running:
            continue
        # However long the database takes, a send is given up before another worker may repeat it.
        running.give_up(ending_before=engine.now() + lease / 10)
        if (renewal is None or renewal.done()) and (ending := running.ending_before(engine.now() + lease * 0.7)):
            renewal = asyncio.create_task(renew(ending))


def _extend(work: UnitOfWork, leased: Leased) -> tuple[Leased, float]:
    """Extends only the leases that have not lapsed, since nobody can have taken those over."""
    until = work.now + work.settings.lease
    held = [(queue, claim) for queue, claim in leased if claim.lease_end > work.now]
    for table in {queue.table for queue, _ in held}:
        jobs.renew(work.tx, table, [claim.job for queue, claim in held if queue.table == table], until)
    return held, until
