"""Calls that recur."""

from collections.abc import Collection
from itertools import accumulate
from typing import NamedTuple

from tactful.store.drivers.transaction import Transaction

_FIRST_DUE = "(SELECT due FROM tactful_schedules WHERE due IS NOT NULL{} ORDER BY due LIMIT 1)"
FIRST_DUE = _FIRST_DUE.format("")
_ENDING = " AND until IS NOT NULL"


class Schedule(NamedTuple):
    """A schedule as stored."""

    name: str
    cron: str
    timezone: str | None  # `None` stands for the configuration's
    until: float | None
    tenant: str
    call: str
    due: float | None  # `None` once it has run out
    last_time: float | None = None
    error: str | None = None  # why the call was not performed at `last_time`


_COLUMNS = ", ".join(Schedule._fields)
_SELECT = f"SELECT {_COLUMNS} FROM tactful_schedules s"


def lock(tx: Transaction, names: Collection[str]) -> dict[str, Schedule]:
    rows = tx.rows(f"{_SELECT} WHERE name IN ? ORDER BY name{tx.locking('s')}", list(names))
    return {each.name: each for each in map(Schedule._make, rows)}


def lock_due(tx: Transaction, now: float, limit: int, size_bytes: int, only_ending: bool) -> list[Schedule]:
    """Takes at least one due schedule, however large, and passes over those that another worker is performing."""
    due = f"due IS NOT NULL AND due <= ?{_ENDING if only_ending else ''}"
    sql = f"SELECT name, size_bytes FROM tactful_schedules s WHERE {due} ORDER BY due LIMIT ?"
    sizes: dict[str, int] = dict(tx.rows(sql + tx.locking("s", skip=True), now, limit))
    before = accumulate(sizes.values(), initial=0)
    return list(lock(tx, [name for name, taken in zip(sizes, before, strict=False) if taken < size_bytes]).values())


def first_due_of_ending(tx: Transaction) -> float | None:
    due: float | None = tx.value(f"SELECT {_FIRST_DUE.format(_ENDING)}")
    return due


def save(tx: Transaction, saved: Collection[Schedule], named: Collection[tuple[str, str]]) -> None:
    """`named` pairs each person whom a call names with its schedule."""
    changes = ", ".join(f"{name} = excluded.{name}" for name in (*Schedule._fields[1:], "size_bytes"))
    rows = [(*each, len(each.call)) for each in saved]
    tx.insert("tactful_schedules", f"{_COLUMNS}, size_bytes", rows, f"(name) DO UPDATE SET {changes}")
    tx.run("DELETE FROM tactful_scheduled_people WHERE schedule IN ?", [each.name for each in saved])
    tx.insert("tactful_scheduled_people", "recipient, schedule", list(named))


def save_progress(tx: Transaction, performed: Collection[Schedule]) -> None:
    rows = [(each.due, each.last_time, each.error, each.name) for each in performed]
    tx.update("tactful_schedules", "due, last_time, error", "name", rows)


def delete(tx: Transaction, names: list[str]) -> int:
    deleted = tx.run("DELETE FROM tactful_schedules WHERE name IN ?", names)
    tx.run("DELETE FROM tactful_scheduled_people WHERE schedule IN ?", names)
    return deleted


def page(tx: Transaction, after: str, limit: int) -> list[Schedule]:
    return list(map(Schedule._make, tx.rows(f"{_SELECT} WHERE name > ? ORDER BY name LIMIT ?", after, limit)))


def naming(tx: Transaction, recipient: str) -> list[str]:
    return tx.column("SELECT schedule FROM tactful_scheduled_people WHERE recipient = ?", recipient)


def of_tenant(tx: Transaction, tenant: str) -> list[str]:
    return tx.column("SELECT name FROM tactful_schedules WHERE tenant = ? AND tenant <> ''", tenant)
