"""Keeping an escalation's steps in the fan-out queue, where each waits as a scheduled row of its event.

With `latest_only`, a thread's events share one escalation. Whenever one of them comes, moves or ends, the thread's
steps are laid out again from the events' own times, so the order in which workers fan them out does not matter.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

from tactful.config.topics import Topics
from tactful.engine.core import UnitOfWork
from tactful.model.event import Escalation, Event
from tactful.model.ids import key_of
from tactful.model.priority import priority_of
from tactful.rules.escalation import Addition, additions, escalation_of
from tactful.store.tables import escalations, events, groups, pending
from tactful.store.tables.escalations import Carrier, Thread
from tactful.store.tables.pending import Target


def begin(work: UnitOfWork, ids: Collection[int]) -> None:
    """Queues the escalation steps of events that were just accepted, or whose time has moved."""
    pending.lock(work.tx)
    layout, shared = _Layout(work), []
    for event in events.load_trimmed(work.tx, list(ids)).values():
        if (escalation := layout.escalation_of(event)) and escalation.is_shared:
            shared.append(event)
        elif escalation:
            layout.add(event, additions(escalation, event, event.at))
    layout.lay_out_threads(shared, arriving=shared)
    layout.save()


def end(work: UnitOfWork, ended: Collection[Event], *, whole_thread: bool) -> None:
    """Ends the escalations of events that were cancelled or acknowledged.

    Only an acknowledgement ends an escalation that a newer event has taken over.
    """
    layout = _Layout(work)
    layout.dropped += pending.steps_of(work.tx, [event.id for event in ended])
    shared = [
        event for event in ended if event.content.unconfigured or getattr(event.content.escalation, "is_shared", False)
    ]
    layout.lay_out_threads(shared, acknowledged=shared if whole_thread else ())
    layout.save()


class _Layout:
    """Collects changes to the steps in the fan-out queue, and saves them together."""

    def __init__(self, work: UnitOfWork) -> None:
        self._work = work
        self._added: list[Target] = []
        self.dropped: list[Target] = []

    @cached_property
    def _topics(self) -> Topics:
        return self._work.engine.configurations.current(self._work.tx).settings.topics

    def escalation_of(self, event: Event) -> Escalation | None:
        return None if event.cancelled_at or event.acknowledged_at else escalation_of(event, self._topics)

    def add(self, event: Event, added: Iterable[Addition]) -> None:
        is_urgent = event.content.severity == "critical" or self._topics.get(event.topic).mandatory
        priority, size, now = priority_of(is_urgent, tier=0), event.size_bytes, self._work.now
        self._added += [
            Target(priority, at, event.id, target, is_scheduled=int(at > now), size_bytes=size, step=step)
            for at, target, step in added
        ]

    def save(self) -> None:
        pending.remove(self._work.tx, self.dropped)
        pending.add(self._work.tx, self._added)
        self._work.wakes = True

    def lay_out_threads(
        self, changed: Collection[Event], arriving: Collection[Event] = (), acknowledged: Collection[Event] = ()
    ) -> None:
        if not (threads := set(map(_thread, changed))):
            return
        tx, new_ids = self._work.tx, {event.id for event in arriving}
        before = escalations.lock(tx, threads)
        carriers = {each.event: each for each in before if each.event not in new_ids}
        steps = defaultdict(list)
        for target in pending.steps_of(tx, list(carriers)):
            steps[target.event].append(target)
        stored, new, silenced = map(
            _by_thread, (events.load_trimmed(tx, list(carriers)).values(), arriving, acknowledged)
        )
        # An event from a slow transaction may turn up after a newer one of its thread was acknowledged.
        answered = escalations.last_acknowledged(tx, threads, min(new_ids)) if new_ids else {}
        after = []
        for thread in threads:
            fresh = [each for each in new[thread] if each.id > answered.get(thread, 0) or each.at > self._work.now]
            after += self._lay_out(stored[thread], fresh, silenced[thread], carriers, steps)
        escalations.replace(tx, before, after)

    def _lay_out(
        self,
        stored: list[Event],
        arriving: list[Event],
        acknowledged: list[Event],
        carriers: dict[int, Carrier],
        steps: defaultdict[int, list[Target]],
    ) -> list[Carrier]:
        """Lays out one thread's steps, and returns the events that carry its escalation from now on."""
        now = self._work.now
        holder = max((each for each in stored if each.at <= now), key=_order, default=None)
        start = (carriers[holder.id].started_at, carriers[holder.id].started_by) if holder else (math.inf, 0)
        if holder and (not self.escalation_of(holder) or any(start <= _order(each) for each in acknowledged)):
            self.dropped += steps[holder.id]
            holder, start = None, (math.inf, 0)
        self.dropped += [step for each in stored for step in steps[each.id] if step.at > now]
        coming = [each for each in stored if each.at > now]
        chain = sorted([*arriving, *coming, *([holder] if holder else [])], key=_order)
        if not (chain := [each for each in chain if self.escalation_of(each)]):
            return []
        started_at, started_by = min(start, _order(chain[0]))
        kept = []
        for event, until in zip(chain, [*(each.at for each in chain[1:]), math.inf], strict=True):
            added = list(additions(self.escalation_of(event) or Escalation([]), event, started_at, until))
            if event is holder and started_at == start[0]:  # its earlier steps are in the queue, or have been taken
                added = [each for each in added if each.at > now]
            elif holder and _order(holder) < _order(event) and until > now:
                added += [Addition(event.at, id, 1) for id in self._already_added(holder, started_at, steps[holder.id])]
            self.add(event, added)
            if until > now:
                kept.append(Carrier(event.id, key_of(*_thread(event)), started_at, started_by))
        return kept

    def _already_added(self, holder: Event, started_at: float, steps: list[Target]) -> set[str]:
        """People who were added stay, even if they have since left the group through which a step reached them."""
        tx, now, escalation = self._work.tx, self._work.now, self.escalation_of(holder)
        if not escalation or all(started_at + after > now for after, _ in escalation.steps):
            return set()
        to, copies, _ = events.audiences(tx, [holder.id])[holder.id]
        own = {*groups.people_in(tx, to, holder.tenant), *groups.people_in(tx, copies, "")}
        return (escalations.told_of(tx, [holder.id]) - own) | {each.target for each in steps if each.at <= now}


def _thread(event: Event) -> Thread:
    return event.tenant, event.thread or ""


def _order(event: Event) -> tuple[float, int]:
    return event.at, event.id


def _by_thread(found: Iterable[Event]) -> defaultdict[Thread, list[Event]]:
    by_thread = defaultdict(list)
    for event in found:
        by_thread[_thread(event)].append(event)
    return by_thread
