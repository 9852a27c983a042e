"""When there is next something to do, in one query."""

import math
from typing import NamedTuple

from tactful.store.drivers.transaction import Transaction
from tactful.store.tables import claims, pending, tasks


class Outlook(NamedTuple):
    """Each time is infinite where nothing waits."""

    fan_out: list[float]  # by priority
    channels: dict[str, list[float]]  # by priority
    tasks: dict[str, float]


def look(tx: Transaction, channels: list[str], kinds: list[str]) -> Outlook:
    parts: list[tuple[str, list[object]]] = [(sql, []) for sql in pending.EARLIEST]
    parts += [part for channel in channels for part in claims.earliest(channel)]
    parts += [(tasks.EARLIEST, [kind]) for kind in kinds]
    [row] = tx.rows("SELECT " + ", ".join(sql for sql, _ in parts), *(each for _, some in parts for each in some))
    times = (math.inf if time is None else time for time in row)
    return Outlook(
        [next(times) for _ in pending.EARLIEST],
        {channel: [next(times), next(times)] for channel in channels},
        {kind: next(times) for kind in kinds},
    )
