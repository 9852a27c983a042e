"""How much waits for a recipient and when, as far as whoever holds their link may know."""

from typing import NamedTuple

from tactful.engine.core import UnitOfWork
from tactful.engine.explain.load_forecast import foresee
from tactful.engine.personal.holder import Holder
from tactful.model.event import Event
from tactful.model.tenant import NO_TENANT


class Coming(NamedTuple):
    """A message that will leave. It has no titles, since mail is forwarded and quoted with its links."""

    channel: str
    time: float | None  # None once it is due
    digest: str | None
    items: int


def coming_for(work: UnitOfWork, holder: Holder) -> list[Coming]:
    """Soonest first. Like the inbox, a tenant's link covers that tenant's messages and those with none."""
    found, tenant = [], holder.link.tenant
    for message, (time, _) in foresee(work, holder.recipient.id).departures.items():
        lane = message.lane
        items = message.count - sum(_is_withheld(work, item.event) for item in message.items)
        if items and (tenant == NO_TENANT or lane.tenant in (tenant, NO_TENANT)):
            found.append(
                Coming(message.channel, time if time > work.now else None, lane.kind if lane.is_digest else None, items)
            )
    return found


def _is_withheld(work: UnitOfWork, event: Event) -> bool:
    """A scheduled event has not happened yet, and a sign-in code is only for the mailbox that it is sent to."""
    content = event.content
    return (
        event.at > work.now
        or bool(content.addresses or content.sensitive)
        or work.settings.topics.get(event.topic).mandatory
    )
