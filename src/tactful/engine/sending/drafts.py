"""From a claimed message to the draft that is composed."""

from tactful.config.settings import Settings
from tactful.content.items import item_of
from tactful.engine.sending.delivery import Delivery
from tactful.model.message import Draft
from tactful.model.times import as_datetime
from tactful.rules.routing import expiry_of


def draft_of(delivery: Delivery, settings: Settings) -> Draft:
    message, entries = delivery.job, delivery.job.entries
    if len(entries) > 1:
        entries.sort(key=lambda entry: (entry.event.at, entry.event.id))
    senders, reply_tos, expiries, has_own_text = set(), set(), [], False
    for entry in entries:
        content, topic = entry.event.content, settings.topics.get(entry.event.topic, message.channel)
        senders.add(content.sender or topic.sender)
        reply_tos.add(content.reply_to)
        expiries.append(expiry_of(entry.event, topic))
        has_own_text |= bool(content.title or content.body)
    kind = message.lane.kind
    return Draft(
        id=message.public_id,
        channel=message.channel,
        recipient=delivery.recipient,
        items=[item_of(entry.notification, entry.event, settings) for entry in entries],
        time=as_datetime(delivery.at),
        digest=kind if kind in ("daily", "weekly") else None,
        has_own_text=has_own_text,
        template=message.template,
        # A reply to a mixed message must not go to the author of just one part.
        sender=_sole(senders) or vars(settings.channels[message.channel]).get("sender"),
        reply_to=_sole(reply_tos),
        unread=delivery.unread,
        expires_at=None if None in expiries else as_datetime(max(filter(None, expiries))),
    )


def _sole(values: set[str | None]) -> str | None:
    return next(iter(values)) if len(values) == 1 else None
