"""Sitting out a database that is away."""

import asyncio
import logging
import time

from tactful.model.errors import StorageError

log = logging.getLogger("tactful")

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0


class Outage:
    """Paces the retries while the database is away, and logs its going and its return once."""

    def __init__(self, lease: float) -> None:
        self._lease = lease
        self._since: float | None = None

    async def wait(self, error: StorageError) -> None:
        if self._since is None:
            self._since = time.monotonic()
            log.error("the database failed; retrying until it is back: %s", error)
        await asyncio.sleep(min(max(_SHORTEST_PAUSE, (time.monotonic() - self._since) / 2), _LONGEST_PAUSE))

    def end(self) -> None:
        if self._since is not None:
            self._since = None
            log.info("the database is back")

    def has_outlasted_leases(self) -> bool:
        """Once the leases have lapsed, other workers repeat what this one could not record."""
        return self._since is not None and time.monotonic() - self._since > self._lease
