"""`latest_only`: a thread's newest item takes the place of its older unsent ones."""

from collections import defaultdict

from tactful.model.ids import key_of
from tactful.model.queue import QueuedItem, QueuedMessage, Skip
from tactful.rules.holds import own_hold
from tactful.rules.packing import Packer

_LATEST_FOR = 7 * 86400.0


def supersede(packer: Packer, arriving: list[QueuedItem]) -> dict[QueuedItem, float]:
    """Applies `latest_only`. Returns, for each newest item, the time that the older ones were due."""
    facts = packer.facts
    newest: dict[int, QueuedItem] = {}
    for item in sorted(arriving, key=_order):
        if facts.topic(item.event, item.channel).latest_only and item.thread_key is not None:
            newest[item.thread_key] = item
    if not newest:
        return {}
    facts.recent.prefetch(map(_latest_key, newest))
    by_thread = defaultdict(list)
    for item in dict.fromkeys([*arriving, *packer.threaded, *packer.stored.items_in(newest)]):
        by_thread[item.thread_key].append(item)
    deadlines = {}
    for key, item in newest.items():
        skip = Skip("superseded", facts.topic(item.event, item.channel).sources["latest_only"])
        if list(_order(item)) < facts.recent.get(_latest_key(key)):  # a newer one was fanned out first
            packer.skip(item, skip)
        else:
            facts.recent.put(_latest_key(key), item.notification.recipient, [*_order(item)], facts.now + _LATEST_FOR)
        older = [each for each in by_thread[key] if _gives_way(packer, each, item)]
        if times := [time for each in older if (time := _hand_over(packer, each, item, skip)) is not None]:
            deadlines[item] = min(times)
    return deadlines


def _gives_way(packer: Packer, older: QueuedItem, newer: QueuedItem) -> bool:
    topic = packer.facts.topic(older.event, older.channel)
    is_theirs = older.notification.recipient == newer.notification.recipient
    return (
        is_theirs
        and _order(older) < _order(newer)
        and not older.is_skipped
        and (topic.latest_only or not topic.mandatory)
    )


def _hand_over(packer: Packer, older: QueuedItem, newer: QueuedItem, skip: Skip) -> float | None:
    """Drops the older item, and lets the newer take over its wait. Returns when the older was due."""
    message, due = packer.standing(older.notification, older.channel), None
    if not isinstance(message, QueuedMessage):
        if message is None:  # it has only just arrived itself
            newer.at = min(newer.at, older.at)
            packer.skip(older, skip)
        return None
    if message.lane.kind not in ("fallback", "delayed") and message.state != "sending":
        due = max(own_hold(message, packer.facts.recipients[message.recipient], packer.facts)[0], packer.facts.now)
    if message.lane.kind != "fallback":
        newer.at = min(newer.at, (due or newer.at) if message.attempts else older.at)
    packer.withdraw(older.notification, message, skip)
    return due


def _order(item: QueuedItem) -> tuple[float, float]:
    return item.event.at, item.event.id


def _latest_key(thread_key: int) -> int:
    return key_of("latest", str(thread_key))
