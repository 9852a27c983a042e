"""A stored event as messages and the inbox show it."""

from tactful.config.settings import Settings
from tactful.content.links import completed
from tactful.model.event import Event
from tactful.model.message import Item
from tactful.model.times import as_datetime


def item_of(notification: int, event: Event, settings: Settings) -> Item:
    content = event.content
    return Item(
        str(notification),
        event.topic,
        event.key,
        event.thread,
        event.title,
        content.body,
        completed(content.link, settings.app_url),
        content.severity,
        content.actor,
        content.data,
        as_datetime(event.at),
    )
