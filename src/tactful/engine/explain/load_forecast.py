"""Loading one recipient's future into the planner."""

from tactful.engine.core import UnitOfWork
from tactful.engine.planning import plans
from tactful.engine.planning.ahead import names_of
from tactful.model.event import Event
from tactful.model.queue import QueuedMessage
from tactful.model.recipient import Recipient
from tactful.rules.forecast import Forecast, run_ahead
from tactful.rules.routing import is_left_out
from tactful.store.reports import history
from tactful.store.tables import events, items, messages, pending

# How many waiting messages and coming events of one recipient a forecast weighs.
HORIZON = 1000


def foresee(
    work: UnitOfWork,
    recipient: Recipient,
    waiting: list[QueuedMessage],
    about: Event | None = None,
    notification: int | None = None,
) -> Forecast:
    """`about` is an event not yet fanned out, and `notification` one that is; either is sure to be covered."""
    # A batch is loaded whole at any size, since quiet hours move it item by item.
    large = [each for each in waiting if each.count > plans.LOADED_WHOLE and not each.lane.catches_up]
    items.fill(work.tx, [each for each in waiting if each not in large])
    for message in large:
        sample = items.notifications_in(work.tx, [message.id], 5)
        items.fill_with(work.tx, [message], [*sample, notification or 0])
    entries = {(entry.event.id, entry.channel): entry for each in waiting for entry in each.entries}
    coming = _coming(work, recipient.id) | ({about.id: about} if about else {})
    planner = plans.planner_for(work, {recipient.id: recipient}, waiting)
    forecast = run_ahead(planner, recipient, list(coming.values()))
    forecast.entries.update(entries)
    return forecast


def foresee_all(work: UnitOfWork, recipient: Recipient) -> Forecast:
    oldest = sorted(messages.unsent_ids(work.tx, recipient.id))[:HORIZON]
    return foresee(work, recipient, messages.with_ids(work.tx, oldest))


def _coming(work: UnitOfWork, id: str) -> dict[str, Event]:
    ids = {event for name in names_of(work, [id]) for event in pending.next_aimed_at(work.tx, name, HORIZON)}
    loaded = events.load(work.tx, list(ids.difference(history.already_told(work.tx, id, list(ids)))))
    return {event.id: event for event in loaded.values() if not is_left_out(event, id, work.settings)}
