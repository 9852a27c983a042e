"""Carrying out a call, whichever door it came through."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from typing import Any

from tactful.engine.calls import control, feeds, inbox, intake, people, preferences, presence, tasks
from tactful.engine.core import Engine, UnitOfWork
from tactful.model.calls import Call, Notify
from tactful.model.errors import InvalidInput

_ONE: dict[str, Callable[[Engine, Any], Any]] = {
    "notify": intake.notify,
    "notify_many": lambda engine, call: intake.notify_many(engine, call.events),
    "notify_new": feeds.notify_new,
    "cancel": control.cancel,
    "flush": control.flush,
    "submit": tasks.submit,
    "set_recipient": people.set_recipient,
    "delete_recipient": people.delete_recipient,
    "add_address": people.change_address,
    "remove_address": people.change_address,
    "set_group": people.set_group,
    "set_preference": preferences.set_preference,
    "set_presence": presence.set_presence,
    "mark": inbox.mark,
}
_IN_BULK: dict[str, Callable[[Engine, Any], list[Any] | None]] = {
    "notify": intake.notify_many,
    "set_recipient": people.set_recipients,
}
_BULK_SIZE = 250


def perform(engine: Engine, call: Call) -> Any:
    return _ONE[call.do](engine, call)


def perform_all(
    engine: Engine, calls: Iterable[Call], report: Callable[[int, Any], None] = lambda position, result: None
) -> int:
    """All or nothing, in one transaction, with few calls in memory. Returns how many there were.

    `report` gets each call's position and result. After a deadlock, `calls` is read and reported again.
    An `InvalidInput` has the position of the call at fault.
    """

    def perform_each(work: UnitOfWork) -> int:
        joined, done = engine.inside(work), 0
        for run in _runs(calls):
            in_bulk = _IN_BULK.get(run[0].do)
            try:
                results = (in_bulk(joined, run) or [None] * len(run)) if in_bulk else [perform(joined, run[0])]
            except InvalidInput as error:
                place_in_run = (error.position or 0) if in_bulk else 0
                raise error.at(done + place_in_run) from None
            for position, result in enumerate(results, done):
                report(position, result)
            done += len(run)
        return done

    if isinstance(calls, Iterator):
        raise TypeError("calls must be readable more than once")
    return engine.write(perform_each)


def _runs(calls: Iterable[Call]) -> Iterator[list[Call]]:
    for (_, size), alike in groupby(calls, key=lambda call: (call.do, _run_size(call))):
        while run := list(islice(alike, size)):
            yield run


def _run_size(call: Call) -> int:
    is_heavy = isinstance(call, Notify) and call.attachments
    return _BULK_SIZE if call.do in _IN_BULK and not is_heavy else 1
