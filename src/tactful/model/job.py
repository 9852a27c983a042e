"""Work that a worker leases, tries and records: a message or a task."""

from typing import Any, Literal

from msgspec import Struct

from tactful.model.words import Hold

# "queued" is waiting behind another message for the same recipient and channel.
JobState = Literal["waiting", "queued", "sending", "sent", "failed", "skipped"]


class Attempt(Struct, array_like=True):
    at: float
    status: Literal["sent", "retry", "failed", "gone", "paused", "lost"]  # "lost": its worker never reported back
    detail: str = ""
    address: str = ""


class Job(Struct, eq=False):
    id: Any
    created_at: float
    state: JobState = "waiting"
    hold: Hold | None = None
    due: float | None = None  # when to look at it again; while claimed, the end of the lease
    attempts: int = 0  # counted at the claim and never reset, so it is also the fencing token
    failures: int = 0  # steps taken along the retry list
    not_before: float = 0.0
    finished_at: float | None = None
    log: list[Attempt] = []


class Task(Job, kw_only=True, eq=False):
    kind: str
    key: str | None
    data: Any
    result: Any = None
