"""Leafing through events, people and one person's notifications, a page at a time along their keys."""

from bisect import bisect_left
from typing import NamedTuple

from tactful.model.event import Event
from tactful.store.drivers.transaction import Row, Transaction
from tactful.store.tables import events, notifications

_LAST_ID = 2**63 - 1
_CLOCKS_DIFFER_BY = 3600.0  # at most, between the processes that accept events


class EventCriteria(NamedTuple):
    """Which events are wanted. `None` lets any pass."""

    recipient: str | None = None
    tenant: str | None = None
    pattern: str | None = None
    since: float | None = None
    until: float | None = None


def newest_events(tx: Transaction, wanted: EventCriteria, before: int | None, limit: int) -> list[Event]:
    """Times narrow the range of ids, so that an old date is as quick to find as today."""
    first = 0 if wanted.since is None else _first_id_from(tx, wanted.since - _CLOCKS_DIFFER_BY)
    end = _LAST_ID if wanted.until is None else _first_id_from(tx, wanted.until + _CLOCKS_DIFFER_BY)
    filters = {
        "e.id >= ?": first,
        "e.id < ?": min(end, before or end),
        "e.id IN (SELECT event FROM tactful_notifications WHERE recipient = ?)": wanted.recipient,
        "e.tenant = ? AND e.tenant <> ''": wanted.tenant,
        "e.created_at >= ?": wanted.since,
        "e.created_at < ?": wanted.until,
    }
    given = {clause: value for clause, value in filters.items() if value is not None}
    on_topic, values = events.topic_condition(wanted.pattern or "*")
    condition = " AND ".join([*given, on_topic])
    sql = f"SELECT {events.COLUMNS} FROM tactful_events e WHERE {condition} ORDER BY e.id DESC LIMIT ?"
    return list(map(events.from_row, tx.rows(sql, *given.values(), *values, limit)))


def _first_id_from(tx: Transaction, time: float) -> int:
    """Ids grow with the clock, so a binary search finds it."""

    def is_reached(id: int) -> bool:
        found = tx.value("SELECT created_at FROM tactful_events WHERE id >= ? ORDER BY id LIMIT 1", id)
        return found is None or bool(found >= time)

    return bisect_left(range(_LAST_ID), True, key=is_reached)


def described_from(tx: Transaction, first: str, limit: int) -> list[str]:
    return tx.column("SELECT id FROM tactful_profiles WHERE id >= ? ORDER BY id LIMIT ?", first, limit)


def notified_from(tx: Transaction, first: str, limit: int) -> list[str]:
    """The ids that have notifications, in order. Each takes one probe of the index, however many it has."""
    following = "(SELECT recipient FROM tactful_notifications WHERE recipient {} ORDER BY recipient LIMIT 1)"
    sql = (
        f"WITH RECURSIVE found (id) AS (SELECT {following.format('>= ?')} UNION ALL "
        f"SELECT {following.format('> found.id')} FROM found WHERE id IS NOT NULL) "
        "SELECT id FROM found WHERE id IS NOT NULL LIMIT ?"
    )
    return tx.column(sql, first, limit)


def notifications_of(tx: Transaction, recipient: str, tenant: str | None, before: int | None, limit: int) -> list[Row]:
    """All that they were ever told, newest first, in or out of the inbox."""
    in_tenant, values = ("", []) if tenant is None else (" AND n.tenant = ?", [tenant])
    sql = (
        f"SELECT {notifications.COLUMNS} FROM tactful_notifications n "
        f"WHERE n.recipient = ? AND n.id < ?{in_tenant} ORDER BY n.id DESC LIMIT ?"
    )
    return tx.rows(sql, recipient, before or _LAST_ID, *values, limit)
