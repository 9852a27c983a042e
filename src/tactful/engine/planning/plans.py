"""Between the planner and the store: what it needs loaded, and writing what it decided."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from tactful.engine.core import Engine, UnitOfWork
from tactful.model.queue import QueuedItem, QueuedMessage
from tactful.model.recipient import Recipient
from tactful.rules.planner import Planner
from tactful.store.tables import claims, items, messages, recipients
from tactful.store.tables.notifications import Addressed

# A larger message is a digest or a catch-up, whose time does not turn on any one item.
LOADED_WHOLE = 1000
_REVIEWED_AT_ONCE = 1000


def planner_for(work: UnitOfWork, people: dict[str, Recipient], *loaded: Iterable[QueuedMessage]) -> Planner:
    """A message that was loaded twice counts in its first copy."""
    unique: dict[int, QueuedMessage] = {}
    for some in loaded:
        for message in some:
            unique.setdefault(message.id, message)
    return Planner(work.settings, people, unique.values(), work.now)


def save(work: UnitOfWork, planner: Planner) -> None:
    """The last thing done with a planner."""
    new, kept, vacated = [], [], []
    lines = defaultdict(set)
    ended_in = {entry.message for entry in planner.moved}
    for message in planner.changed:
        if message.id is None:
            new.append(message)
            continue
        if message.count or message in ended_in:
            kept.append(message)
        else:  # all its items went on in other messages
            vacated.append(message.id)
        if message.state not in ("sending", "queued"):  # it may have been first in its line
            lines[message.channel].add(message.recipient)
    # In this order, a lane is closed before it opens again.
    messages.delete(work.tx, vacated)
    messages.update(work.tx, kept)
    messages.add(work.tx, new)
    items.add(work.tx, planner.placed)
    save_moved(work, planner.moved)
    recipients.save(work.tx, planner.changed_recipients.values())
    for channel, ids in lines.items():
        claims.advance_lines(work.tx, channel, ids)
    for message in planner.messages:  # without these cycles, content is freed at once and not by the collector
        for entry in message.entries:
            entry.message = None


def save_moved(work: UnitOfWork, entries: Collection[QueuedItem]) -> None:
    items.update(work.tx, entries)
    for entry in entries:
        if entry.skip:
            work.tally["skipped", entry.channel, entry.skip.reason] += 1


def retime(work: UnitOfWork, people: dict[str, Recipient]) -> None:
    """After a change of presence, zone, digest time or quiet hours. The recipients are locked."""
    planner = planner_for(work, people, messages.waiting_for(work.tx, people))
    planner.plan(*planner.messages)
    save(work, planner)
    work.wakes |= bool(planner.changed)


def review_some(work: UnitOfWork, notifications: list[Addressed]) -> list[Addressed]:
    """Drops or moves their waiting items. Returns those that are too many for one transaction."""
    these, rest = notifications[:_REVIEWED_AT_ONCE], notifications[_REVIEWED_AT_ONCE:]
    if not these:
        return []
    people = recipients.lock(work.tx, {recipient for recipient, _ in these})
    ids = [id for _, id in these]
    if affected := messages.with_ids(work.tx, items.unsent_messages_of(work.tx, ids)):
        items.fill(work.tx, [each for each in affected if each.count <= LOADED_WHOLE])
        items.fill_with(work.tx, [each for each in affected if each.count > LOADED_WHOLE], ids)
        planner = planner_for(work, people, affected, messages.open_for(work.tx, people))
        for message in affected:
            planner.review(message)
        planner.plan()
        save(work, planner)
        work.wakes |= bool(planner.changed)
    return rest


def review_rest(engine: Engine, notifications: list[Addressed]) -> None:
    """If this is cut short nothing wrong is sent, because the claim reviews every item again."""
    while notifications:
        notifications = engine.write(review_some, notifications)


def waiting_notifications(work: UnitOfWork, recipient: str) -> list[Addressed]:
    ids = items.notifications_in(work.tx, messages.unsent_ids(work.tx, recipient))
    return [(recipient, id) for id in ids]
