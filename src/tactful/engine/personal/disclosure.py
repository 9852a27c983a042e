"""What waits for a recipient, as far as it is theirs to see."""

from typing import NamedTuple

from tactful.engine.core import UnitOfWork
from tactful.engine.explain.load_forecast import foresee
from tactful.model.event import Event
from tactful.model.recipient import Recipient

_TITLES = 5


class Coming(NamedTuple):
    channel: str
    time: float | None  # None once it is due
    is_digest: bool
    items: int
    titles: list[str]  # of the first ones


def coming_for(work: UnitOfWork, recipient: Recipient) -> list[Coming]:
    """Soonest first."""
    found = []
    for message, (time, hold) in foresee(work, recipient.id).departures.items():
        titles = [item.event.title for item in message.items if not _is_withheld(work, item.event)]
        if titles:
            items = message.count - len(message.items) + len(titles)  # a large message is not loaded whole
            found.append(
                Coming(message.channel, time if time > work.now else None, hold == "digest", items, titles[:_TITLES])
            )
    return found


def _is_withheld(work: UnitOfWork, event: Event) -> bool:
    """A scheduled event has not happened yet, and a sign-in code is only for the mailbox that it is sent to."""
    return event.at > work.now or bool(event.content.addresses) or work.settings.topics.get(event.topic).mandatory
