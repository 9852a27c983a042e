"""The fence that messages and tasks share: a write counts only while its claim is the latest."""

from collections.abc import Collection

import msgspec

from tactful.model.job import Attempt, Job
from tactful.store.drivers.transaction import Transaction

MESSAGES, TASKS = "tactful_queue", "tactful_tasks"
CLAIMABLE = "state IN ('waiting', 'retrying')"  # in the words of the queue's index by due time

_decode_log = msgspec.json.Decoder(list[Attempt]).decode


def log_of(document: str | None) -> list[Attempt]:
    return _decode_log(document) if document else []


def still_claimed(tx: Transaction, table: str, jobs: Collection[Job]) -> set[Job]:
    """Those whose claim stands. Only they may have consequences, so a worker that stalled changes nothing.

    A task's row is locked here. A message's is guarded by its recipient's lock, which the caller holds.
    """
    locking = tx.locking("j") if table == TASKS else ""
    sql = f"SELECT id, attempts FROM {table} j WHERE id IN ? AND state || '' = 'sending'{locking}"
    claims: dict[object, int] = dict(tx.rows(sql, [job.id for job in jobs]))
    return {job for job in jobs if claims.get(job.id) == job.attempts}


def renew(tx: Transaction, table: str, jobs: Collection[Job], until: float) -> None:
    tx.update(table, "due", "id, attempts", [(until, job.id, job.attempts) for job in jobs], "t.state = 'sending'")
