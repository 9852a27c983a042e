"""What a template sees: plain values, and of the recipient nothing that is secret."""

from typing import Any

from msgspec.structs import asdict

from tactful.config.settings import Settings
from tactful.content.markup import safe_link
from tactful.model.message import Draft, Item, Message


def variables(settings: Settings, draft: Draft, message: Message, is_email: bool) -> dict[str, Any]:
    """The fields of an event are those of the newest item."""
    items = [_fields(settings, item, draft.channel, is_email) for item in draft.items]
    return items[-1] | {
        "link": safe_link(message.link) if is_email else message.link,
        "severity": message.severity,
        "recipient": {
            "id": draft.recipient.id,
            "name": draft.recipient.name,
            "locale": message.locale,
            "timezone": draft.recipient.timezone or settings.timezone,
        },
        "items": items,
        "count": len(items),
        "actors": list(dict.fromkeys(item.actor for item in draft.items if item.actor)),
        "digest": draft.digest,
        "now": draft.time,
        "app_url": settings.app_url,
        "unsubscribe_url": draft.unsubscribe_url,
        "preferences_url": draft.preferences_url,
    }


def _fields(settings: Settings, item: Item, channel: str, is_email: bool) -> dict[str, Any]:
    fields = asdict(item)
    fields["params"] = settings.topics.get(item.topic, channel).params
    if is_email:
        fields["link"] = safe_link(item.link)
    return fields
