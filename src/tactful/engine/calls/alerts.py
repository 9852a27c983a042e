"""Alerts from a monitoring system, which repeats itself while one fires and says when it is resolved.

An alert is a thread, and each time that it starts to fire is an incident. An incident has an event for firing and one
for being resolved. Their keys hold the incident's start, so the stored events are all the state there is.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from tactful.config.sources import SourceSettings
from tactful.engine.calls import intake
from tactful.engine.calls.acknowledge import acknowledge_events
from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.planning import replanning
from tactful.engine.planning.replanning import NotificationKey
from tactful.model.calls.events import Notify
from tactful.model.ids import key_of
from tactful.rules.escalation import escalation_of
from tactful.store.tables import escalations, events, pending

# A cluster's nodes may post late for this long. After that, an alert that fires again with its old start is back.
STRAGGLING = 120.0

_LOCKS = 16
_KEY = re.compile(r".*:([0-9]{1,18}):(firing|resolved)")


class Alert(NamedTuple):
    """One alert, as it stands in one post. Times are Unix milliseconds, by the sender's clock."""

    fingerprint: str
    start: int
    end: int | None  # once it is resolved
    fields: dict[str, Any]  # what its event says


class _Change(NamedTuple):
    """An incident's firing or its resolution. These sort in the order in which they happened."""

    start: int
    is_resolved: bool
    event: int = 0
    stored_at: float = 0.0


class _Resolution(Notify):
    """The news that an incident is over."""

    may_escalate = False


def report_alerts(engine: Engine, name: str, source: SourceSettings, alerts: Sequence[Alert]) -> int:
    """Stores all the alerts or none. Returns how many of them were news."""
    engine.register()
    in_order = sorted(alerts, key=lambda alert: (alert.start, alert.end is not None))
    count, rest = engine.write(_report, name, source, {f"{name}:{each.fingerprint}": each for each in in_order})
    replanning.review_rest(engine, rest)
    return count


def _report(
    work: UnitOfWork, name: str, source: SourceSettings, by_thread: dict[str, Alert]
) -> tuple[int, Sequence[NotificationKey]]:
    work.tx.lock_shards("sources", [key_of(name) % _LOCKS])  # the nodes of a cluster post the same thing together
    stored = events.keyed_in_threads(work.tx, source.topic, list(by_thread))
    news: list[tuple[Notify, list[int]]] = []  # each with the events that it resolves
    ended_late: list[int] = []
    for thread, alert in by_thread.items():
        history = sorted(
            _Change(int(found[1]), found[2] == "resolved", id, time)
            for key, id, time in stored[thread]
            if (found := _KEY.fullmatch(key))
        )
        change = _change_for(alert, history, work.now)
        ended = _ended_by(change, history) if change.is_resolved else []
        if not history or history[-1][:2] < change[:2]:
            kind, status = (_Resolution, "resolved") if change.is_resolved else (Notify, "firing")
            named = {"thread": thread, "key": f"{thread}:{change.start}:{status}"}
            news.append((kind.parse(alert.fields | named | {"topic": source.topic, "to": source.to}), ended))
        else:
            ended_late += ended
    resolved = [id for _, ended in news for id in ended]
    rest = acknowledge_events(work, resolved + _not_taken_over(work, ended_late), f"source:{name}")
    told = _told_of(work, resolved)
    calls = [
        call.model_copy(update={"to": sorted(set().union(*(told[each] for each in ended)))})
        if isinstance(call, _Resolution)
        else call
        for call, ended in news
    ]
    if calls:
        intake.notify(work.engine.inside(work), calls)
    return len(calls), rest


def _change_for(alert: Alert, history: list[_Change], now: float) -> _Change:
    """A start alone does not tell incidents apart.

    Alertmanager moves it back when it merges the reports of two servers. It also resolves an alert that it has not
    heard of for some minutes, which then comes back with the start that it had.
    """
    start = alert.start
    if history and start <= (last := history[-1]).start:
        if alert.end is not None and alert.end > last.start:
            start = last.start
        elif alert.end is None and last.is_resolved and now - last.stored_at > STRAGGLING:
            start = max(last.start + 1, int(last.stored_at * 1000))
    return _Change(start, alert.end is not None)


def _ended_by(resolution: _Change, history: list[_Change]) -> list[int]:
    """The firing events since the resolution before. An alert that flaps between two posts leaves several."""
    ended: list[int] = []
    for change in history:
        if change.start <= resolution.start:
            ended = [] if change.is_resolved else [*ended, change.event]
    return ended


def _not_taken_over(work: UnitOfWork, ids: list[int]) -> list[int]:
    """A late resolution must not end an escalation that a newer incident carries by now."""
    found = {id: escalation_of(each, work.settings.topics) for id, each in events.load_trimmed(work.tx, ids).items()}
    return [id for id, escalation in found.items() if not (escalation and escalation.is_shared)]


def _told_of(work: UnitOfWork, ids: list[int]) -> dict[int, set[str]]:
    """Who has each of these events or is about to. The queue is read first, since fan-out moves people on from it."""
    return {
        event.id: {each.target for each in pending.of_event(work.tx, event.id, event.at) if not each.step}
        | escalations.told_of(work.tx, [event.id])
        for event in events.load_trimmed(work.tx, ids).values()
    }
