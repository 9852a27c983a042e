"""Claiming a channel's due messages: look again, keep order, seal."""

from tactful.engine.core import UnitOfWork
from tactful.engine.planning import plans
from tactful.engine.planning.fan_out import BYTES_AT_ONCE
from tactful.engine.sending import large
from tactful.engine.sending.delivery import Delivery
from tactful.engine.source import Offer
from tactful.model import limits
from tactful.model.queue import QueuedMessage
from tactful.model.recipient import Recipient
from tactful.rules import retry
from tactful.rules.addresses import addresses_of
from tactful.rules.health import Restraint
from tactful.rules.planner import Planner
from tactful.store.reports import inbox
from tactful.store.tables import claims, items, messages

_ITEM_OVERHEAD = 1000
_ANY_TIME = 1e18


def claim_due(
    work: UnitOfWork, channel: str, priority: int, by: float, limit: int, offer: Offer
) -> tuple[list[Delivery], bool]:
    """The deliveries to start, and whether there was anything to look at."""
    due, people = claims.lock_due(work.tx, channel, priority, by, limit)
    if not due:
        return [], False
    return _claim(work, channel, _within_memory(due, offer), people, offer), True


def claim_early(work: UnitOfWork, channel: str, priority: int, offer: Offer) -> list[Delivery]:
    """Takes a message that waits to be retried, to find out whether its provider is back."""
    waiting, people = claims.lock_due(work.tx, channel, priority, _ANY_TIME, 1, hold="retry")
    if not waiting:
        return []
    own_time, waiting[0].not_before = waiting[0].not_before, work.now
    deliveries = _claim(work, channel, waiting, people, offer)
    for delivery in deliveries:
        delivery.job.not_before, delivery.early = own_time, own_time > work.now
    return deliveries


def claim_fresh(work: UnitOfWork, channel: str, planner: Planner, offer: Offer) -> list[Delivery]:
    """Takes the messages that fan-out has just made and that wait for nothing, before they are stored."""
    ready = [
        each
        for each in planner.changed
        if each.channel == channel and each.id is None and each.hold is None and each.due and each.due <= work.now
    ]
    if work.settings.channels[channel].ordered:
        behind = claims.with_due_messages(work.tx, channel, {each.recipient for each in ready}, work.now)
        ready = [each for each in ready if each.recipient not in behind]
    ready.sort(key=lambda each: each.oldest)
    return _seal(work, channel, planner, _within_memory(ready, offer), offer, offer.room)


def weight_of(message: QueuedMessage, offer: Offer) -> int:
    """The bytes that sending it loads."""
    content = message.weight if offer.sends_files else min(message.weight, message.count * limits.CONTENT_BYTES)
    return content + message.count * _ITEM_OVERHEAD


def _within_memory(due: list[QueuedMessage], offer: Offer) -> list[QueuedMessage]:
    size = 0
    for count, message in enumerate(due):
        if size > BYTES_AT_ONCE:
            return due[:count]
        size += weight_of(message, offer)
    return due


def _claim(
    work: UnitOfWork, channel: str, due: list[QueuedMessage], people: dict[str, Recipient], offer: Offer
) -> list[Delivery]:
    items.fill(work.tx, [each for each in due if not large.is_large(each)])
    for message in filter(large.is_large, due):
        large.fill_with_sample(work, message)
    watched = {each.recipient for each in due if each.lane.presence}
    neighbours = messages.open_for(work.tx, people), messages.waiting_for(work.tx, watched, "presence")
    planner = plans.planner_for(work, people, due, *neighbours)
    for abandoned in [each for each in due if each.state == "sending"]:
        planner.changed[abandoned] = None
        if not retry.survives_takeover(abandoned, work.now):
            due.remove(abandoned)
            work.tally["failed", channel, ""] += 1
    deliveries = _seal(work, channel, planner, planner.release(due), offer, len(due))
    plans.save(work, planner)
    return deliveries


def _seal(
    work: UnitOfWork, channel: str, planner: Planner, ready: list[QueuedMessage], offer: Offer, room: int
) -> list[Delivery]:
    """Claims each recipient's oldest, and queues their others behind it."""
    table = work.settings.channels[channel]
    in_order = {each for each in ready if table.ordered and not each.attempts and each.lane.kind != "urgent"}
    busy = claims.busy(work.tx, channel, {each.recipient for each in in_order})
    restraints = {host: Restraint(each.allowed, each.until) for host, each in offer.restraints.items()}
    deliveries: list[Delivery] = []
    for message in ready:
        if message in in_order and message.recipient in busy:
            message.state, planner.changed[message] = "queued", None
            continue
        if len(deliveries) >= room or not message.entries:  # or a large one lost its whole sample
            continue
        recipient, first = planner.recipients[message.recipient], message.entries[0].event
        addresses = addresses_of(recipient, channel, first, work.settings)
        if message.settled:
            addresses = [each for each in addresses if table.identify(each) not in message.settled]
        if restraints and _is_put_off(planner, message, [restraints.get(table.host_of(a) or "") for a in addresses]):
            continue
        if message in in_order:
            busy.add(message.recipient)
        lateness = None if message.attempts else max(0.0, work.now - (message.due or work.now))
        planner.seal(message)
        retry.claim(message, work.settings.lease, work.now)
        delivery = Delivery(
            job=message,
            lease_end=work.now + work.settings.lease,
            recipient=recipient,
            addresses=addresses,
            at=work.now,
            lateness=lateness,
        )
        deliveries.append(delivery)
    if table.shows_badge and deliveries:
        unread = inbox.unread_counts(work.tx, [each.recipient.id for each in deliveries])
        for delivery in deliveries:
            delivery.unread = unread[delivery.recipient.id]
    return deliveries


def _is_put_off(planner: Planner, message: QueuedMessage, restraints: list[Restraint | None]) -> bool:
    """Puts off a message whose every address is on a host that hangs."""
    if not restraints or None in restraints or message.lane.kind == "urgent" or not (first := restraints[0]):
        return False
    if first.allowed:
        first.allowed -= 1
        return False
    message.not_before = max(first.until, planner.now + 1)
    planner.changed[message] = None
    planner.plan(message)
    return True
