"""Acknowledging an event, which ends its escalation and drops what is unsent of it."""

from collections.abc import Sequence

from tactful.config.settings import Settings
from tactful.engine.calls.follow_ups import FollowUp, follow_up
from tactful.engine.calls.registry import performs
from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.planning import escalating, replanning
from tactful.engine.planning.replanning import NotificationKey
from tactful.engine.planning.wiping import wipe_spent
from tactful.engine.tokens import Tokens
from tactful.model.calls.events import Acknowledge
from tactful.model.item import InboxItem, Item
from tactful.model.tenant import NO_TENANT
from tactful.store.tables import events, notifications, pending, recipients


class Silence(FollowUp):
    """Ends the escalations of acknowledged events, and takes the events out of the messages that wait."""

    events: list[int]

    def run(self, work: UnitOfWork) -> Sequence[NotificationKey]:
        pending.lock(work.tx, exclusive=True)
        escalating.end(work, events.load_trimmed(work.tx, self.events).values(), whole_thread=True)
        rest = replanning.review(work, show_change(work, self.events))
        wipe_spent(work, self.events)
        return rest


def show_change(work: UnitOfWork, ids: list[int]) -> list[NotificationKey]:
    """Locks the recipients of changed events, and has their open inboxes look again. Returns the notifications."""
    changed = notifications.of_events(work.tx, ids)
    people = {recipient for recipient, _ in changed}
    recipients.lock(work.tx, people)
    recipients.note_inbox_change(work.tx, people)
    work.wakes = True
    return changed


@performs(Acknowledge)
def acknowledge(engine: Engine, call: Acknowledge) -> bool:
    """Returns whether there is such an event, acknowledged before or not."""

    def by_key(work: UnitOfWork) -> tuple[bool, Sequence[NotificationKey]]:
        found = events.standing(work.tx, call.topic, call.tenant or NO_TENANT, call.key, None)
        return bool(found), acknowledge_events(work, found, call.by)

    found, rest = engine.write(by_key)
    replanning.review_rest(engine, rest)
    return found


def ack_url(settings: Settings, tokens: Tokens, recipient: str, item: Item | InboxItem) -> str:
    """The link by which a recipient acknowledges one of their notifications. It lasts as long as that is kept."""
    token = tokens.sign("acknowledge", [recipient, int(item.id)], None, item.tenant)
    return f"{settings.server_url}/acknowledge/{token}"


def acknowledge_events(work: UnitOfWork, ids: list[int], by: str | None) -> Sequence[NotificationKey]:
    """A repeat changes nothing, so it cannot end an escalation that has begun in the thread since."""
    if not (changed := events.acknowledge(work.tx, sorted(ids), work.now, by)):
        return ()
    return follow_up(work, Silence(changed))
