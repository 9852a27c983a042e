"""The life of a claimed job: its lease, and what its attempts' outcomes make of it."""

import random
from collections.abc import Sequence

from tactful.model.job import Attempt, Job

JITTER = 0.2
LONGEST_RETRY_AFTER = 86400.0
# A job that this many workers in a row died on is probably what kills them.
MOST_LOST_ATTEMPTS = 10
_LOG_LENGTH = 300


def claim(job: Job, lease: float, now: float) -> None:
    job.attempts += 1
    job.state, job.hold, job.due = "sending", None, now + lease


def survives_takeover(job: Job, now: float) -> bool:
    """Notes that the last worker never reported back, and fails a job that keeps having that effect."""
    job.log.append(Attempt(now, "lost", "the worker stopped or stalled past its lease"))
    if sum(each.status == "lost" for each in job.log[-MOST_LOST_ATTEMPTS:]) < MOST_LOST_ATTEMPTS:
        return True
    job.log.append(Attempt(now, "failed", f"{MOST_LOST_ATTEMPTS} workers in a row stopped while on it"))
    _finish(job, now)
    return False


def conclude(
    job: Job,
    attempts: list[Attempt],
    gaps: Sequence[float],
    now: float,
    *,
    retry_after: float | None = None,
    early: bool = False,
) -> None:
    """An `early` attempt, made ahead of the job's own time, costs it no step of its retry list."""
    job.log += attempts
    if len(job.log) > _LOG_LENGTH:
        job.log = [each for each in job.log[:-_LOG_LENGTH] if each.status == "sent"] + job.log[-_LOG_LENGTH:]
    if all(each.status != "retry" for each in attempts) or (job.failures >= len(gaps) and not early):
        _finish(job, now)
        return
    if not early:
        job.not_before = now + gaps[job.failures] * random.uniform(1 - JITTER, 1 + JITTER)
        job.failures += 1
    job.not_before = max(job.not_before, now + min(retry_after or 0.0, LONGEST_RETRY_AFTER))
    job.state, job.hold, job.due = "waiting", "rate_limit" if retry_after else "retry", job.not_before


def _finish(job: Job, now: float) -> None:
    job.state = "sent" if any(each.status == "sent" for each in job.log) else "failed"
    job.hold, job.due, job.finished_at = None, None, now
