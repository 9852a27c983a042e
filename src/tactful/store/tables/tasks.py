"""Requests for an application's slow work."""

import msgspec

from tactful.model.job import Task
from tactful.store.drivers.transaction import Row, Transaction, to_json
from tactful.store.tables import jobs

EARLIEST = "(SELECT due FROM tactful_tasks WHERE kind = ? AND due IS NOT NULL ORDER BY due LIMIT 1)"

_SELECT = f"SELECT {jobs.COLUMNS}, kind, key, data, result FROM tactful_tasks t"


def _from_row(row: Row) -> Task:
    *job, log, kind, key, data, result = row
    task = Task(*job, kind=kind, key=key, data=msgspec.json.decode(data), result=msgspec.json.decode(result or "null"))
    task.log = jobs.log_of(log)
    return task


def add(tx: Transaction, id: str, kind: str, key: str | None, data: str, now: float) -> str:
    """Returns `id`, or that of the task which holds the key."""
    row = id, now, "waiting", now, kind, key, data
    if tx.insert(jobs.TASKS, "id, created_at, state, due, kind, key, data", [row], "DO NOTHING"):
        return id
    return str(tx.value("SELECT id FROM tactful_tasks WHERE kind = ? AND key = ?", kind, key) or id)


def get(tx: Transaction, id: str) -> Task | None:
    return next(map(_from_row, tx.rows(f"{_SELECT} WHERE id = ?", id)), None)


def newest(tx: Transaction, before: str | None, limit: int) -> list[Task]:
    return list(map(_from_row, tx.rows(f"{_SELECT} WHERE id < ? ORDER BY id DESC LIMIT ?", before or "~", limit)))


def lock_due(tx: Transaction, kind: str, now: float, limit: int) -> list[Task]:
    sql = f"{_SELECT} WHERE kind = ? AND due <= ? ORDER BY due LIMIT ?{tx.locking('t', skip=True)}"
    return list(map(_from_row, tx.rows(sql, kind, now, limit)))


def update(tx: Transaction, changed: list[Task]) -> None:
    rows = [(*jobs.progress(task), task.attempts, task.id) for task in changed]
    tx.update(jobs.TASKS, f"{jobs.PROGRESS}, attempts", "id", rows)


def record(tx: Transaction, attempted: list[Task]) -> None:
    jobs.record(tx, jobs.TASKS, attempted, "result", [(to_json(task.result),) for task in attempted])
