"""Looking again at an item that waits, since its event, its recipient or the rules may have changed."""

from msgspec.structs import replace

from tactful.model.queue import Lane, QueuedItem, QueuedMessage, Skip
from tactful.rules.packing import Packer
from tactful.rules.routing import already_told, route_again


def review_item(packer: Packer, item: QueuedItem, message: QueuedMessage) -> bool:
    """Returns whether the item is urgent, and stays."""
    route, lane = route_again(item, packer.facts), message.lane
    if isinstance(route, Lane) and not message.attempts and lane.kind != "fallback":
        route = already_told(item, route, packer.facts) or route
    if isinstance(route, Skip):
        packer.drop(item, message, route)
        return False
    if route is None or message.attempts or lane.kind == "fallback":
        return message.is_urgent
    if item.event.is_trimmed and lane.kind == route.kind:  # its `group_by` value is not in memory
        route = replace(route, group=lane.group)
    if lane.kind == "delayed":
        route = lane if item.at > packer.facts.now else route
    elif lane.is_digest and route.catches_up and (route.group or item.at + route.window <= packer.facts.now):
        # What a changed preference releases leaves as one message. An open window merges by itself.
        route = replace(route.catch_up(), sender=None)
    elif lane.kind == "catch_up" and route.catches_up and replace(route.catch_up(), sender=lane.sender) == lane:
        return route.urgent
    if route != lane:
        packer.move(item, message, route)
    return route.urgent
