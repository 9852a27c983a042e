"""Storing what providers' callbacks report, each thing once."""

from collections.abc import Sequence

from tactful.channels.feedback.callback import Feedback
from tactful.engine.calls.delivery import report
from tactful.engine.core import UnitOfWork
from tactful.store.tables import callbacks


def store_feedback(work: UnitOfWork, verified: Sequence[Feedback]) -> None:
    """The reports and the ids that mark them as taken commit together."""
    events = [(event, each.remember_until) for each in verified for event in each.events]
    known = callbacks.lock_and_find(work.tx, {id for event, _ in events for id in event.ids})
    reports = []
    expiries: dict[str, float] = {}
    for event, remember_until in events:
        if event.report and known.isdisjoint(event.ids):
            reports.append(event.report)
        expiries |= {id: remember_until for id in event.ids if id not in known}
        known.update(event.ids)
    callbacks.add(work.tx, expiries)
    report(work.engine.inside(work), reports)
