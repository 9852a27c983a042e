"""The columns and the fenced writes that messages and tasks share."""

from collections.abc import Sequence

import msgspec

from tactful.model.job import Attempt, Job
from tactful.store.drivers.transaction import Row, Transaction, to_json

MESSAGES, TASKS = "tactful_messages", "tactful_tasks"

# In the order of `Job`'s fields.
COLUMNS = "id, created_at, state, hold, due, attempts, failures, not_before, finished_at, log"
PROGRESS = "state, hold, due, failures, not_before, finished_at, log"

# A write counts only while its claim is the latest. A worker that stalled past its lease changes nothing.
_FENCE_KEYS, _FENCE = "id, attempts", "t.state = 'sending'"

_decode_log = msgspec.json.Decoder(list[Attempt]).decode


def log_of(document: str | None) -> list[Attempt]:
    return _decode_log(document) if document else []


def progress(job: Job) -> Row:
    log = to_json(job.log) if job.log else None
    return job.state, job.hold, job.due, job.failures, job.not_before, job.finished_at, log


def record(tx: Transaction, table: str, jobs: Sequence[Job], columns: str, values: Sequence[Row]) -> int:
    """Writes how claimed jobs ended, with the `values` of the table's own `columns` for each."""
    rows = [(*progress(job), *own, job.id, job.attempts) for job, own in zip(jobs, values, strict=True)]
    return tx.update(table, f"{PROGRESS}, {columns}", _FENCE_KEYS, rows, _FENCE)


def renew(tx: Transaction, table: str, claims: list[tuple[object, int]], until: float) -> None:
    """Each claim is a job's id and its count of attempts."""
    tx.update(table, "due", _FENCE_KEYS, [(until, *claim) for claim in claims], _FENCE)
