"""Requests for an application's slow work."""

import msgspec

from tactful.model.job import Task
from tactful.store.drivers.transaction import Row, Transaction, to_json
from tactful.store.tables import jobs

_SELECT = f"SELECT {', '.join(Task.__struct_fields__)} FROM tactful_tasks t"
_PROGRESS = "state, hold, due, attempts, failures, retry_ends, finished_at, log, result"


def _from_row(row: Row) -> Task:
    task = Task(*row)
    # These three hold their stored text until here.
    task.log = jobs.log_of(task.log)  # type: ignore[arg-type]
    task.data, task.result = msgspec.json.decode(task.data), msgspec.json.decode(task.result or "null")
    return task


def add(tx: Transaction, task: Task, data: str) -> str:
    """Returns the task's id, or that of the one which holds its key."""
    row = task.id, task.created_at, "waiting", task.created_at, task.kind, task.key, task.recipient, data
    if tx.insert(jobs.TASKS, "id, created_at, state, due, kind, key, recipient, data", [row], "DO NOTHING"):
        return str(task.id)
    return str(tx.value("SELECT id FROM tactful_tasks WHERE kind = ? AND key = ?", task.kind, task.key) or task.id)


def select(tx: Transaction, condition: str, *values: object) -> list[Task]:
    return list(map(_from_row, tx.rows(f"{_SELECT} WHERE {condition}", *values)))


def get(tx: Transaction, id: str) -> Task | None:
    return next(iter(select(tx, "id = ?", id)), None)


def newest(tx: Transaction, before: str | None, limit: int) -> list[Task]:
    return select(tx, "id < ? ORDER BY id DESC LIMIT ?", before or "~", limit)


def lock_due(tx: Transaction, kind: str, state: str, now: float, limit: int) -> list[str]:
    due = "kind = ? AND state = ? AND due <= ? AND due IS NOT NULL"
    sql = f"SELECT id FROM tactful_tasks t WHERE {due} ORDER BY due LIMIT ?"
    return tx.column(sql + tx.locking("t", skip=True), kind, state, now, limit)


def update(tx: Transaction, changed: list[Task]) -> None:
    rows = [
        (
            t.state,
            t.hold,
            t.due,
            t.attempts,
            t.failures,
            t.retry_ends,
            t.finished_at,
            to_json(t.log),
            to_json(t.result),
            t.id,
        )
        for t in changed
    ]
    tx.update(jobs.TASKS, _PROGRESS, "id", rows)


def fail_unreadable(tx: Transaction, id: str, log: str, now: float) -> None:
    sql = "UPDATE tactful_tasks SET state = 'failed', hold = NULL, due = NULL, finished_at = ?, log = ? WHERE id = ?"
    tx.run(sql, now, log, id)


def revive(tx: Transaction, id: str, now: float) -> bool:
    """Starts a failed task's retry list again."""
    sql = (
        "UPDATE tactful_tasks SET state = 'waiting', due = ?, failures = 0, retry_ends = NULL, finished_at = NULL "
        "WHERE id = ? AND state = 'failed'"
    )
    return bool(tx.run(sql, now, id))
