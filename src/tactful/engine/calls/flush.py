"""Making due what waits only for a batch or for presence."""

from functools import partial

from tactful.engine.calls.follow_ups import bring_up_to_date
from tactful.engine.calls.registry import performs
from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.isolation import isolate, write_isolating
from tactful.engine.planning import fan_out
from tactful.engine.planning.loader import QueueLoader
from tactful.engine.planning.saving import save
from tactful.model.calls.events import Flush
from tactful.model.chunks import chunks
from tactful.model.tenant import NO_TENANT
from tactful.store.reports import next_due
from tactful.store.tables import groups, queue, recipients

_HURRIED = ("batch", "presence")


@performs(Flush)
def flush(engine: Engine, call: Flush) -> None:
    if call.to is None:
        bring_up_to_date(engine)
        start = engine.now()
        while priorities := engine.read(_pending_by, start):
            write_isolating(engine, partial(_fan_out, priorities=priorities))
        everyone = engine.read(lambda work: queue.recipients_held_by(work.tx, *_HURRIED))
    else:
        everyone = engine.read(lambda work: groups.people_in(work.tx, call.to or [], NO_TENANT))
    for ids in chunks(everyone, fan_out.STEP):
        if call.to is not None:
            bring_up_to_date(engine, ids)
        write_isolating(engine, partial(_hurry, ids=ids))


def _pending_by(work: UnitOfWork, time: float) -> list[int]:
    found = next_due.look(work.tx, [], [])
    return [each for each in fan_out.due_priorities(work, found) if found.pending[each] <= time]


def _fan_out(work: UnitOfWork, priorities: list[int]) -> None:
    fan_out.store_notifications(work, fan_out.take_next(work, priorities, fan_out.STEP)[0])
    work.wakes = True


def _hurry(work: UnitOfWork, ids: list[str]) -> None:
    def hurry(some: list[str]) -> list[None]:
        loader = QueueLoader(work)
        for message in (held := loader.take(queue.unsent_for(work.tx, some, *_HURRIED))):
            loader.planner.hurry(message)
        loader.planner.plan()
        save(work, loader)
        work.wakes |= bool(held)
        return []

    recipients.lock(work.tx, ids)
    isolate(work, ids, lambda some: hurry(list(some)), lambda id, cause: None)  # the claim sets such a message aside
