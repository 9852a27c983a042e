"""Whether a notification goes out on a channel, and if so in which lane it waits."""

import hashlib
from typing import Any

import msgspec

from tactful.config.settings import Settings
from tactful.config.topics import TopicSettings
from tactful.model.event import Event
from tactful.model.names import BUILT_IN_CHANNELS
from tactful.model.queue import Lane, QueuedItem, Skip
from tactful.model.recipient import Recipient
from tactful.rules.addresses import addresses_of
from tactful.rules.holds import quiet_end
from tactful.rules.preferences import look_up, refusal, rules_for

_URGENT = Lane("urgent")

# By channel. `None` means that a built-in channel shows it.
Routes = dict[str, Lane | Skip | None]


def is_left_out(event: Event, recipient_id: str, settings: Settings) -> bool:
    """Nobody is told what they did themselves, unless it is mandatory."""
    return event.content.actor == recipient_id and not settings.topics.get(event.topic).mandatory


def routes_of(event: Event, recipient: Recipient, settings: Settings, now: float) -> Routes:
    routes: Routes = {}
    for channel in settings.topics.get(event.topic).channels:
        if channel in BUILT_IN_CHANNELS:
            routes[channel] = _built_in(event, recipient, channel, settings, now)
        else:
            routes[channel] = _outbound(event, recipient, channel, settings, now)
    return routes


def route_again(entry: QueuedItem, recipient: Recipient, settings: Settings, now: float) -> Lane | Skip | None:
    """Where a waiting item belongs now. `None` if this process does not know its channel."""
    event = entry.event
    if cancelled_at := entry.cancelled_at or event.cancelled_at:
        return Skip("cancelled", at=cancelled_at)
    if entry.channel not in settings.channels:
        return None
    if entry.read_at is not None:
        insists = event.content.stands_alone or settings.topics.get(event.topic, entry.channel).mandatory
        if not insists:
            return Skip("read", at=entry.read_at)
    return _outbound(event, recipient, entry.channel, settings, now)


def expiry_of(event: Event, topic: TopicSettings) -> float | None:
    if event.content.expires_at is None and topic.expires:
        return event.at + topic.expires
    return event.content.expires_at


def _expired(event: Event, topic: TopicSettings, now: float) -> Skip | None:
    if (expiry := expiry_of(event, topic)) is None or now < expiry:
        return None
    return Skip("expired", None if event.content.expires_at else topic.sources["expires"], expiry)


def _built_in(event: Event, recipient: Recipient, channel: str, settings: Settings, now: float) -> Skip | None:
    interrupts = channel != "inbox"
    if interrupts:
        if recipient.presence == "offline" or recipient.presence == "busy":
            return Skip(recipient.presence)
        if quiet_end(recipient, settings, now):
            return Skip("quiet_hours")
    topic = settings.topics.get(event.topic, channel)
    # The inbox has it from the moment it was accepted, however late the fan-out.
    if skip := _expired(event, topic, now if interrupts else event.at):
        return skip
    rules = rules_for(recipient, event.topic, event.thread, channel)
    return None if topic.mandatory else refusal(recipient, event.content.mentions, rules, topic)


def _outbound(event: Event, recipient: Recipient, channel: str, settings: Settings, now: float) -> Lane | Skip:
    content = event.content
    if content.silent:
        return Skip("off")
    topic = settings.topics.get(event.topic, channel)
    rules = rules_for(recipient, event.topic, event.thread, channel)
    if not topic.mandatory and (skip := refusal(recipient, content.mentions, rules, topic)):
        return skip
    if not addresses_of(recipient, channel, event, settings):
        return Skip("no_address")
    if skip := _expired(event, topic, now):
        return skip
    if topic.mandatory or content.severity == "critical":
        return _URGENT
    if content.stands_alone:
        return Lane("alone", presence=topic.presence)
    if (cadence := look_up("digest", rules, topic)[0]) != "off":
        return Lane(cadence)
    if content.from_feed or not topic.batch:
        return Lane("single", presence=topic.presence)
    group = _group(event, topic.group_by) if topic.group_by else None
    return Lane("batch", topic.batch, topic.batch_max_wait, topic.batch_max_items, topic.presence, group)


def _group(event: Event, group_by: str) -> str | None:
    value: Any = {"topic": event.topic, "thread": event.thread, "data": event.content.data}
    for step in group_by.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    if value is None:
        return None
    # Hashed, because the value may be long and the lane is indexed.
    return hashlib.blake2b(msgspec.json.encode(value, order="sorted"), digest_size=12).hexdigest()
