"""`latest_only`: a thread's newest item takes the place of its older unsent ones."""

from collections import defaultdict

from tactful.model.ids import key_of
from tactful.model.queue import Lane, QueuedItem, QueuedMessage, Skip
from tactful.rules.constraints import constraint_on
from tactful.rules.holds import own_hold
from tactful.rules.once import already_told
from tactful.rules.packing import Arrival, Packer
from tactful.rules.routing import route_again

_LATEST_FOR = 7 * 86400.0


def supersede(packer: Packer, arriving: list[Arrival]) -> dict[QueuedItem, Arrival]:
    """Returns a new arrival for each item that must now be due no later than the ones that it has dropped."""
    facts = packer.facts
    newest: dict[int, Arrival] = {}
    for arrival in sorted(arriving, key=lambda each: _order(each.item)):
        item = arrival.item
        if facts.topic(item.event, item.channel).latest_only and (key := item.thread_key) is not None:
            newest[key] = arrival
    if not newest:
        return {}
    facts.recent.prefetch(map(_latest_key, newest))
    by_thread = defaultdict(list)
    for item in dict.fromkeys([*(each.item for each in arriving), *packer.threaded, *packer.stored.items_in(newest)]):
        by_thread[item.thread_key].append(item)
    hastened = {}
    for key, arrival in newest.items():
        item = arrival.item
        skip = Skip("superseded", facts.topic(item.event, item.channel).sources["latest_only"], facts.now)
        if list(_order(item)) < facts.recent.get(_latest_key(key)):  # a newer one was fanned out first
            packer.skip(item, skip)
        else:
            facts.recent.put(_latest_key(key), item.notification.recipient, [*_order(item)], facts.now + _LATEST_FOR)
        older = [each for each in by_thread[key] if _gives_way(packer, each, item)]
        if times := [time for each in older if (time := _hand_over(packer, each, arrival, skip)) is not None]:
            hastened[item] = _due_by(packer, arrival, min(times))
    return hastened


def _gives_way(packer: Packer, older: QueuedItem, newer: QueuedItem) -> bool:
    topic = packer.facts.topic(older.event, older.channel)
    is_theirs = older.notification.recipient == newer.notification.recipient
    return (
        is_theirs
        and _order(older) < _order(newer)
        and not older.is_skipped
        and (topic.latest_only or not topic.mandatory)
    )


def _hand_over(packer: Packer, older: QueuedItem, newer: Arrival, skip: Skip) -> float | None:
    """Drops the older item, and lets the newer take over its wait. Returns when the older was due, if that binds."""
    message = packer.standing(older.notification, older.channel)
    if message is None:  # it has only just arrived itself
        due, since = _due_once_accepted(packer, older, newer.lane), older.at
        packer.skip(older, skip)
    elif isinstance(message, QueuedMessage):
        due = _due_in(packer, older, message, newer.lane)
        since = (due or newer.item.at) if message.attempts or message.lane.kind == "fallback" else older.at
        packer.withdraw(older.notification, message, skip)
    else:
        return None
    newer.item.at = min(newer.item.at, since)
    return due


def _due_in(packer: Packer, older: QueuedItem, message: QueuedMessage, newer_lane: Lane) -> float | None:
    facts, lane = packer.facts, message.lane
    if lane.kind == "delayed":
        return min(filter(None, [message.due_by, _due_once_accepted(packer, older, newer_lane)]), default=None)
    if lane.kind == "fallback" or message.state == "sending" or (lane.is_digest and newer_lane.is_digest):
        return None
    return max(own_hold(message, facts.recipients[message.recipient], facts)[0], facts.now)


def _due_once_accepted(packer: Packer, older: QueuedItem, newer_lane: Lane) -> float | None:
    """The older item is not in its lane yet. In the same lane, the newer one comes to the same time by itself."""
    facts, at, recipient = packer.facts, older.at, older.notification.recipient
    lane = route_again(older, facts)
    if not isinstance(lane, Lane) or lane == newer_lane or lane.is_digest:
        return None
    alone = QueuedMessage(None, at, recipient=recipient, lane=lane, oldest=at, newest=at, open=lane.merges)
    return own_hold(alone, facts.recipients[recipient], facts)[0]


def _due_by(packer: Packer, arrival: Arrival, time: float) -> Arrival:
    """A digest keeps its time, so an item that must be due sooner leaves by itself, unless `once` forbids that."""
    if not arrival.lane.is_digest:
        return arrival._replace(due_by=time)
    hours, limit = constraint_on(arrival.item, packer.facts)
    lane = Lane("single", arrival.lane.tenant, hours=hours, limit=limit)
    return arrival if already_told(arrival.item, lane, packer.facts) else arrival._replace(lane=lane, due_by=time)


def _order(item: QueuedItem) -> tuple[float, float]:
    return item.event.at, item.event.id


def _latest_key(thread_key: int) -> int:
    return key_of("latest", str(thread_key))
