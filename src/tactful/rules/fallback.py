"""`fallback_for`: whether an item that stands by on one channel is needed, given how another channel has done."""

from collections.abc import Callable
from typing import NamedTuple

from tactful.model.queue import QueuedItem, QueuedMessage, Skip
from tactful.rules.facts import Facts
from tactful.rules.holds import UNPLANNED, hold_of
from tactful.rules.routing import channels_of
from tactful.rules.stored import Ending, Standing

_UNREACHABLE = ("no_address", "suppressed")
_STANDBY_RECHECK = 86400.0  # A change of the message that it awaits makes a fallback due sooner.


class Needed(NamedTuple):
    """The fallback goes, and counts as accepted at this time."""

    at: float


class Undecided(NamedTuple):
    """The fallback stands by until this time, or until that message changes."""

    until: float
    awaits: QueuedMessage | int | None


def first_channels(item: QueuedItem, facts: Facts) -> list[str]:
    """The channels that go before this one, the nearest first. The chain ends at one that the event leaves out."""
    chain, channels = [item.channel], channels_of(item.event, facts)
    while (first := facts.topic(item.event, chain[-1]).fallback_for) in channels and first and first not in chain:
        chain.append(first)
    return chain[1:]


def given_up_to(channel: str) -> Skip:
    return Skip("fell_back", f"to {channel}")


def decide(item: QueuedItem, standing_on: Callable[[str], Standing], facts: Facts) -> Needed | Undecided | Skip:
    """A channel with no usable address is passed over, and the fallback is then needed when that one would be."""
    event, since, chain = item.event, item.notification.at, first_channels(item, facts)
    not_needed = Skip("not_needed", facts.topic(event, item.channel).sources.get("fallback_for"), facts.now)
    for channel, next_channel in zip(chain, [item.channel, *chain], strict=False):
        patience = facts.topic(event, next_channel).fallback_after
        match standing := standing_on(channel):
            case QueuedMessage():
                return _beside_waiting(standing, patience, facts)
            case Ending(state="failed"):
                return Needed(max(since, standing.at))
            case Ending(state="sent"):
                deadline, route = standing.at + patience, item.notification.routes[channel]
                if standing.lost_at is not None and standing.lost_at <= deadline:
                    return Needed(max(standing.at, standing.lost_at))
                return not_needed if facts.now >= deadline else Undecided(deadline, _awaited(route))
            case Skip(reason="fell_back") if not _went_to_a_quicker(standing, item, patience, facts):
                return Needed(standing.at or facts.now)
            case Skip() if standing.reason in _UNREACHABLE:
                since = max(since, standing.at or since)
            case _:
                return not_needed
    return Needed(since)


def _went_to_a_quicker(skip: Skip, item: QueuedItem, patience: float, facts: Facts) -> bool:
    """Of several fallbacks for one channel, those with the shortest `fallback_after` go."""
    takers = (each for each in item.notification.routes if given_up_to(each).rule == skip.rule)
    return any(facts.topic(item.event, each).fallback_after < patience for each in takers)


def _beside_waiting(first: QueuedMessage, patience: float, facts: Facts) -> Needed | Undecided:
    if first.lane.kind == "fallback":
        return Undecided(facts.now + _STANDBY_RECHECK, first)
    ready_at = first.ready_at
    if first.state != "sending":
        due, hold = hold_of(first, facts)
        if due > facts.now and hold not in UNPLANNED:
            ready_at = due
    deadline = ready_at + patience
    return Needed(deadline) if facts.now >= deadline else Undecided(deadline, first)


def _awaited(route: object) -> QueuedMessage | int | None:
    return route if isinstance(route, QueuedMessage | int) else None
