"""Overriding the plan: cancel, flush and retry."""

from collections.abc import Iterator

from tactful.engine.calls.intake import fingerprint
from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.planning import fan_out, plans
from tactful.engine.planning.ahead import fan_out_ahead, names_of
from tactful.model.calls.events import Cancel, Flush
from tactful.model.errors import NotFound
from tactful.model.event import Event
from tactful.model.input import shown
from tactful.model.names import GROUP_PREFIX
from tactful.model.queue import message_number
from tactful.store.reports import history, outlook
from tactful.store.tables import events, groups, messages, notifications, pending, recipients
from tactful.store.tables.notifications import ABSENT, Addressed, NewNotification

_HURRIED = ("batch", "presence")


def cancel(engine: Engine, call: Cancel) -> bool:
    """Returns whether there was such an event."""
    found, rest = engine.write(_cancel, call)
    plans.review_rest(engine, rest)
    return found


def _cancel(work: UnitOfWork, call: Cancel) -> tuple[bool, list[Addressed]]:
    pending.lock(work.tx)
    found = events.with_key(work.tx, call.topic, call.key)
    cancelled: list[Addressed] = []
    for event, audience in found:
        if call.to is None or (fingerprint(call.to) == audience and _has_no_copies(work, event, call.to)):
            events.cancel(work.tx, event, work.now)
            cancelled += notifications.cancel(work.tx, event.id, None, work.now)
        else:
            for ids in _in_steps(_people_in(work, call.to)):
                cancelled += notifications.cancel(work.tx, event.id, ids, work.now)
                _forestall(work, event, ids)
    if cancelled:
        ids = sorted({recipient for recipient, _ in cancelled})
        recipients.hold(work.tx, ids)
        recipients.note_inbox_change(work.tx, ids)
        work.wakes = True
    return bool(found), plans.review_some(work, cancelled)


def _has_no_copies(work: UnitOfWork, event: Event, to: list[str]) -> bool:
    return set(history.audience_of(work.tx, event.id)) <= set(to)


def _forestall(work: UnitOfWork, event: Event, ids: list[str]) -> None:
    """A notification that is born cancelled makes fan-out pass over its recipient."""
    meant = names_of(work, ids)
    unreached = {id for target in pending.of_event(work.tx, event) for id in meant.get(target.target, ())}
    recipients.lock(work.tx, unreached)
    numbered = zip(work.tx.next_ids(len(unreached)), sorted(unreached), strict=True)
    notifications.add(work.tx, [NewNotification(n, id, event.id, ABSENT, 0, work.now, "{}") for n, id in numbered])


def flush(engine: Engine, call: Flush) -> None:
    if call.to is None:
        start = engine.now()
        while not engine.settings.broken and engine.read(_has_pending, start):
            engine.write(_fan_out_in_turn)
        everyone = engine.read(lambda work: messages.recipients_held_by(work.tx, *_HURRIED))
    else:
        everyone = engine.read(_people_in, call.to)
    for ids in _in_steps(everyone):
        if call.to is not None:
            fan_out_ahead(engine, ids)
        engine.write(_hurry, ids)


def _has_pending(work: UnitOfWork, by: float) -> bool:
    return fan_out.next_time(outlook.look(work.tx, [], []), work.settings) <= by


def _fan_out_in_turn(work: UnitOfWork) -> None:
    pending.lock(work.tx)
    fan_out.tell(work, fan_out.next_pairs(work, fan_out.STEP) or {})
    work.wakes = True


def _hurry(work: UnitOfWork, ids: list[str]) -> None:
    recipients.hold(work.tx, ids)
    held = messages.waiting_for(work.tx, ids, *_HURRIED)
    planner = plans.planner_for(work, recipients.load(work.tx, ids), held)
    for message in held:
        planner.hurry(message)
    planner.plan()
    plans.save(work, planner)
    work.wakes |= bool(held)


def retry(engine: Engine, ids: list[str] | None, channel: str | None) -> int:
    """Resends the failed messages named, or all. Returns how many."""
    return engine.write(_retry, ids, channel)


def _retry(work: UnitOfWork, ids: list[str] | None, channel: str | None) -> int:
    numbers = None if ids is None else [message_number(id) or 0 for id in ids]
    known = {message.public_id for message in messages.with_ids(work.tx, numbers or [])}
    for id in ids or ():
        if id not in known:
            raise NotFound(f"no message has the id {shown(id)}")
    work.wakes = True
    return history.revive(work.tx, numbers, channel, work.now)


def _people_in(work: UnitOfWork, audience: list[str]) -> list[str]:
    ids = {target for target in audience if not target.startswith(GROUP_PREFIX)}
    for group in set(audience) - ids:
        ids.update(groups.members(work.tx, group.removeprefix(GROUP_PREFIX), None, 2**62))
    return sorted(ids)


def _in_steps(ids: list[str]) -> Iterator[list[str]]:
    return (ids[start : start + fan_out.STEP] for start in range(0, len(ids), fan_out.STEP))
