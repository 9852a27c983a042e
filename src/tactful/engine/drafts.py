"""From a claimed message to the draft that is composed."""

from tactful.config.settings import Settings
from tactful.engine.delivery import Delivery
from tactful.engine.inbox import item_of
from tactful.engine.tokens import PREFERENCES_LINK_LIFE, Tokens
from tactful.model.message import Draft
from tactful.model.names import OWNER
from tactful.model.recipient import Address
from tactful.model.times import as_datetime
from tactful.rules.routing import expiry_of

_MOST_PATTERNS_IN_A_LINK = 3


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


def add_links(draft: Draft, addresses: list[Address], settings: Settings, tokens: Tokens) -> None:
    """The preferences link and, unless the email is mandatory, the one that unsubscribes."""
    id, topics = draft.recipient.id, {item.topic for item in draft.items}
    own = draft.recipient.addresses.get(draft.channel, [])
    if id == OWNER:
        own = own + settings.owner_addresses.get(draft.channel, [])
    # An event's stand-in address may be a stranger's, as when one that is to be confirmed was mistyped.
    if all(address in own for address in addresses):
        token = tokens.sign("preferences", id, PREFERENCES_LINK_LIFE)
        draft.preferences_url = f"{settings.server_url}/preferences/{token}"
    if any(settings.topics.get(topic, draft.channel).mandatory for topic in topics):
        return
    patterns = sorted(set(map(settings.topics.labelled, topics)))  # so that the preferences page shows the change
    if draft.digest or len(patterns) > _MOST_PATTERNS_IN_A_LINK:
        patterns = ["*"]
    token = tokens.sign("unsubscribe", [id, draft.channel, patterns], None)
    draft.unsubscribe_url = f"{settings.server_url}/unsubscribe/{token}"


def _sole(values: set[str | None]) -> str | None:
    return next(iter(values)) if len(values) == 1 else None
