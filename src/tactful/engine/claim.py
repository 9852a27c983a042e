"""Claiming a channel's due messages: look again, keep order, seal."""

import math

from tactful.engine import plans
from tactful.engine.core import Work
from tactful.engine.drafts import draft_of
from tactful.engine.fan_out import BYTES_AT_ONCE
from tactful.engine.source import Flight, Offer
from tactful.model.envelope import Envelope
from tactful.model.message import Draft, Message, Outcome
from tactful.model.recipient import Address, Recipient
from tactful.rules import retry
from tactful.rules.addresses import addresses_of
from tactful.rules.health import Restraint
from tactful.rules.planner import Planner
from tactful.store import claims, inbox, items, messages

_ITEM_OVERHEAD = 1000


class Delivery(Flight, kw_only=True, eq=False):
    job: Envelope
    draft: Draft
    addresses: list[Address]  # those that still need it
    lateness: float | None  # of a first attempt
    early: bool = False  # a probe, ahead of the message's own time
    message: Message | None = None
    outcomes: list[tuple[Address, Outcome]] = []
    seconds: float = 0.0
    revived: bool = False  # its success ended an outage


def claim_due(
    work: Work, channel: str, priority: int, by: float, limit: int, offer: Offer
) -> tuple[list[Delivery], bool]:
    due, people = claims.lock_due(work.tx, channel, priority, by, limit)
    return (_claim(work, channel, _within_memory(due), people, offer), True) if due else ([], False)


def claim_early(work: Work, channel: str, priority: int, offer: Offer) -> list[Delivery]:
    """Takes a message that waits to be retried, to find out whether its provider is back."""
    waiting, people = claims.lock_due(work.tx, channel, priority, 1e18, 1, hold="retry")
    if not waiting:
        return []
    own_time, waiting[0].not_before = waiting[0].not_before, work.now
    deliveries = _claim(work, channel, waiting, people, offer)
    for delivery in deliveries:
        delivery.job.not_before, delivery.early = own_time, own_time > work.now
    return deliveries


def _within_memory(due: list[Envelope]) -> list[Envelope]:
    size = 0
    for count, message in enumerate(due):
        if size > BYTES_AT_ONCE:
            return due[:count]
        size += message.weight + message.count * _ITEM_OVERHEAD
    return due


def _claim(work: Work, channel: str, due: list[Envelope], people: dict[str, Recipient], offer: Offer) -> list[Delivery]:
    tx, table = work.tx, work.settings.channels[channel]
    items.fill(tx, due)
    watched = {each.recipient for each in due if each.lane.presence}
    others = messages.open_for(tx, people), messages.waiting_for(tx, watched, "presence")
    planner = plans.planner_for(work, people, due, *others)
    abandoned = [each for each in due if each.state == "sending"]
    for message in abandoned:
        planner.changed[message] = None
        if not retry.survives_takeover(message, work.now):
            due.remove(message)
            work.tally["failed", channel, ""] += 1

    was_due = {message: message.due or work.now for message in due}
    ready = planner.release(due)
    in_order = {each for each in ready if table.ordered and not each.attempts and each.lane.kind != "urgent"}
    busy = claims.busy(tx, channel, {each.recipient for each in in_order})
    allowed = {host: restraint.allowed for host, restraint in offer.restraints.items()}
    deliveries = []
    for message in ready:
        if message in in_order and message.recipient in busy:
            message.state, planner.changed[message] = "queued", None
            continue
        recipient = people[message.recipient]
        addresses = addresses_of(recipient, channel, message.entries[0].event, work.settings)
        if message.settled:
            addresses = [each for each in addresses if table.identify(each) not in message.settled]
        if allowed and _is_restrained(
            planner, message, [table.host_of(a) for a in addresses], offer.restraints, allowed
        ):
            continue
        if message in in_order:
            busy.add(message.recipient)
        lateness = None if message.attempts else max(0.0, work.now - was_due[message])
        planner.seal(message)
        retry.claim(message, work.settings.lease, work.now)
        draft = draft_of(work, message, recipient)
        deliveries.append(
            Delivery(
                job=message,
                lease_end=message.due or math.inf,
                draft=draft,
                addresses=addresses,
                lateness=lateness,
            )
        )
    plans.save(work, planner)
    if table.shows_badge:
        unread = inbox.unread_counts(tx, [each.job.recipient for each in deliveries])
        for delivery in deliveries:
            delivery.draft.unread = unread[delivery.job.recipient]
    return deliveries


def _is_restrained(
    planner: Planner,
    message: Envelope,
    hosts: list[str | None],
    restraints: dict[str, Restraint],
    allowed: dict[str, int],
) -> bool:
    """Puts off a message whose every address is on a host that hangs."""
    held = [host for host in hosts if host is not None and host in restraints]
    if not held or len(held) < len(hosts) or message.lane.kind == "urgent":
        return False
    if allowed[held[0]]:
        allowed[held[0]] -= 1
        return False
    message.not_before = max(restraints[held[0]].until, planner.now + 1)
    planner.changed[message] = None
    planner.plan(message)
    return True
