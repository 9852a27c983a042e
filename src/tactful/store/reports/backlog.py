"""How much waits. Each count stops at a ceiling, so that asking stays quick when things are at their worst."""

from typing import NamedTuple

from tactful.model.priority import PRIORITIES, UNCONFIGURED
from tactful.store.drivers.transaction import Transaction
from tactful.store.reports import next_due
from tactful.store.tables import history, jobs

CEILING = 100_000


class ChannelBacklog(NamedTuple):
    """One channel's messages that have not ended."""

    due: int  # including those in line behind another
    held: int
    sending: int
    late_by: float  # the seconds since the oldest came due


class Backlog(NamedTuple):
    """All that waits."""

    events: int  # accepted, and not yet fanned out to all
    failed: int
    channels: dict[str, ChannelBacklog]


def measure(tx: Transaction, channels: list[str], now: float) -> Backlog:
    pending = f"SELECT event FROM tactful_pending WHERE priority IN {(*PRIORITIES, UNCONFIGURED)} AND at <= ?"
    events = tx.value(f"SELECT count(DISTINCT event) FROM ({pending} LIMIT {CEILING}) found", now)
    timed = f"{jobs.CLAIMABLE} AND channel = ? AND priority IN {PRIORITIES}"
    earliest, found = next_due.look(tx, channels, []).messages, {}
    for name in channels:
        due = _count(tx, f"{timed} AND due <= ?", name, now) + _count(tx, "state = 'queued' AND channel = ?", name)
        held, sending = (
            _count(tx, f"{timed} AND due > ?", name, now),
            _count(tx, "state = 'sending' AND channel = ?", name),
        )
        found[name] = ChannelBacklog(min(due, CEILING), held, sending, now - min([now, *earliest[name].values()]))
    return Backlog(events, failed(tx), found)


def failed(tx: Transaction) -> int:
    return _count(tx, history.in_state("failed"), table=history.TABLE)


def waiting_tasks(tx: Transaction) -> dict[str, int]:
    return dict(tx.rows("SELECT kind, count(*) FROM tactful_tasks WHERE due IS NOT NULL GROUP BY kind"))


def _count(tx: Transaction, condition: str, *values: object, table: str = jobs.MESSAGES) -> int:
    return int(
        tx.value(f"SELECT count(*) FROM (SELECT 1 FROM {table} WHERE {condition} LIMIT {CEILING}) found", *values)
    )
