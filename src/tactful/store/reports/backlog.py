"""How much waits. Each count stops at a ceiling, so that asking stays quick when things are at their worst."""

from typing import NamedTuple

from tactful.model.event import NORMAL, PRIORITIES, URGENT
from tactful.store.drivers.transaction import Transaction
from tactful.store.reports import outlook

CEILING = 100_000


class ChannelBacklog(NamedTuple):
    due: int  # including those in line behind another
    held: int
    sending: int
    late_by: float  # the seconds since the oldest came due


class Backlog(NamedTuple):
    events: int  # accepted, and not yet fanned out to all
    failed: int
    channels: dict[str, ChannelBacklog]


def measure(tx: Transaction, channels: list[str], now: float) -> Backlog:
    pending = f"SELECT event FROM tactful_pending WHERE priority IN {PRIORITIES} AND at <= ?"
    events = tx.value(f"SELECT count(DISTINCT event) FROM ({pending} LIMIT {CEILING}) found", now)
    # Each condition repeats that of a partial index.
    timed = f"channel = ? AND priority IN ({URGENT}, {NORMAL}) AND due IS NOT NULL AND state <> 'queued'"
    queued, sending = _by_channel(tx, "queued"), _by_channel(tx, "sending")
    found = {}
    for name, earliest in outlook.look(tx, channels, []).channels.items():
        due = _count(tx, f"{timed} AND due <= ? AND state <> 'sending'", name, now) + queued.get(name, 0)
        held = _count(tx, f"{timed} AND due > ? AND state <> 'sending'", name, now)
        found[name] = ChannelBacklog(min(due, CEILING), held, sending.get(name, 0), max(0.0, now - min(earliest)))
    return Backlog(events, failed(tx), found)


def failed(tx: Transaction) -> int:
    return _count(tx, "state = 'failed'")


def _count(tx: Transaction, condition: str, *values: object) -> int:
    rows = f"SELECT 1 FROM tactful_messages WHERE {condition} LIMIT {CEILING}"
    return int(tx.value(f"SELECT count(*) FROM ({rows}) found", *values))


def _by_channel(tx: Transaction, state: str) -> dict[str, int]:
    rows = f"SELECT channel FROM tactful_messages WHERE state = '{state}' LIMIT {CEILING}"
    return dict(tx.rows(f"SELECT channel, count(*) FROM ({rows}) found GROUP BY channel"))
