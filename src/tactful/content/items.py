"""A stored notification as messages and the inbox show it."""

from tactful.config.settings import Settings
from tactful.content.links import app_url_of, completed
from tactful.model.item import Action, Item
from tactful.model.queue import Notification
from tactful.model.recipient import Recipient
from tactful.model.tenant import Tenant
from tactful.model.times import as_datetime


def item_of(notification: Notification, settings: Settings, tenant: Tenant | None, actor: Recipient | None) -> Item:
    event, app_url = notification.event, app_url_of(tenant, settings)
    content = event.content
    return Item(
        str(notification.id),
        event.topic,
        event.key,
        event.thread,
        content.title or event.topic,
        content.body,
        completed(content.link, app_url),
        content.severity,
        content.actor,
        content.data,
        as_datetime(notification.at),
        event.tenant or None,
        content.actions and [Action(each.label, completed(each.link, app_url) or "") for each in content.actions],
        actor.name if actor else None,
        actor.avatar_url if actor else None,
    )
