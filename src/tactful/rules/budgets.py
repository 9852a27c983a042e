"""`limit`: counting the messages that leave, and finding when there is room for another.

A message holds one place in each of its budgets, at the time of its latest attempt. So a retry that gets through
late counts from then, and the messages that an outage has held up do not arrive together.
"""

from collections.abc import Iterable

from tactful.model.ids import key_of
from tactful.model.queue import Limit, QueuedItem, QueuedMessage
from tactful.rules.constraints import constraints_in
from tactful.rules.facts import Facts


def budget_key(message: QueuedMessage, limit: Limit) -> int:
    return key_of("limit", message.recipient, message.channel, limit.source, limit.thread or "")


def limits_of(message: QueuedMessage, facts: Facts, items: Iterable[QueuedItem] = ()) -> set[Limit]:
    """A message that has reached one of several devices has been counted for good."""
    found = {each.limit for each in constraints_in(message, facts, items) if each.limit}
    return set() if found and message.has_reached_someone else found


def room_at(message: QueuedMessage, limit: Limit, facts: Facts) -> float:
    times = _taken_by_others(message, limit, facts)
    if len(times) < limit.messages or message.has_reached_someone:
        return 0.0
    return times[-limit.messages] + limit.seconds


def take_places(message: QueuedMessage, limits: Iterable[Limit], facts: Facts) -> None:
    for limit in limits:
        _store(message, limit, [*_taken_by_others(message, limit, facts), facts.now], facts)


def give_back_places(message: QueuedMessage, limits: Iterable[Limit], facts: Facts) -> None:
    for limit in limits:
        _store(message, limit, _taken_by_others(message, limit, facts), facts)


def _taken_by_others(message: QueuedMessage, limit: Limit, facts: Facts) -> list[float]:
    times = list(facts.recent.get(budget_key(message, limit)))
    if message.tried_at in times:
        times.remove(message.tried_at)
    return times


def _store(message: QueuedMessage, limit: Limit, times: list[float], facts: Facts) -> None:
    facts.recent.put(budget_key(message, limit), message.recipient, times[-limit.messages :], facts.now + limit.seconds)
