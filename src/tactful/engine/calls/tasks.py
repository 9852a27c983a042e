"""Requests for an application's slow work."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.documents import as_json
from tactful.model.calls.events import Submit
from tactful.model.event import new_id
from tactful.model.results import Receipt
from tactful.store.tables import tasks


@dataclass(frozen=True, slots=True)
class TaskKind:
    function: Callable[[Any], Any]
    concurrency: int
    retry: tuple[float, ...]


def submit(engine: Engine, call: Submit) -> Receipt:
    id, data = new_id("task"), as_json(call.data, "data").decode()

    def add(work: UnitOfWork) -> str:
        work.wakes = True
        return tasks.add(work.tx, id, call.kind, call.key, data, work.now)

    holder = engine.write(add)
    return Receipt(holder, duplicate=holder != id)
