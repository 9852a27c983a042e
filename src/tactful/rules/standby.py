"""Acting on `fallback_for`: an item that stands by goes on waiting, goes, or is not needed."""

from collections.abc import Iterable
from functools import partial

from tactful.model.priority import TIERS
from tactful.model.queue import Lane, QueuedItem, QueuedMessage, Skip
from tactful.rules import fallback
from tactful.rules.once import already_told
from tactful.rules.packing import Arrival, Packer
from tactful.rules.routing import route_again


def decide_fallbacks(packer: Packer, messages: Iterable[QueuedMessage]) -> list[Arrival]:
    """Returns the items that are needed, and now arrive on their channels."""
    standing_by, stored = [each for each in messages if each.count and each.items], packer.stored
    ids = {route for each in standing_by for route in each.items[0].notification.routes.values() if type(route) is int}
    stored.endings(ids - stored.with_ids(ids).keys())
    arrivals = []
    for message in standing_by:
        if (item := message.items[0]).is_skipped:
            continue
        match verdict := fallback.decide(item, partial(packer.standing, item.notification), packer.facts):
            case fallback.Undecided():
                message.due, message.awaits, message.hold = *verdict, "fallback"
                packer.changed[message] = None
            case fallback.Needed():
                arrivals += _fall_back(packer, message, item, verdict.at)
            case Skip():
                packer.drop(item, message, verdict)
    return arrivals


def _fall_back(packer: Packer, standby: QueuedMessage, item: QueuedItem, at: float) -> list[Arrival]:
    """If the item can go on its channel, the channels before that one give it up."""
    facts, notification = packer.facts, item.notification
    route = route_again(item, facts) or Skip("no_address")
    item.at = at + facts.topic(item.event, item.channel).after
    if isinstance(route, Lane):
        route = already_told(item, route, facts) or route
    if isinstance(route, Skip):
        packer.drop(item, standby, route)
        return []
    packer.take_out(item, standby)
    for channel in fallback.first_channels(item, facts):
        if isinstance(first := packer.standing(notification, channel), QueuedMessage):
            packer.withdraw(notification, first, fallback.given_up_to(item.channel))
    return [Arrival(item, route, standby.priority % TIERS)]
