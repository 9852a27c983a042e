"""What composing needs to know of a message's items, gathered in one pass that keeps only the first of them."""

from collections.abc import Sequence

from msgspec import Struct

from tactful.content.plain import MOST_ITEMS
from tactful.model.item import Item
from tactful.model.words import Severity

MOST_ACKNOWLEDGEMENTS = 5000  # an email with more would be too large for some mail servers

_SEVERITY_RANK = {"info": 0, "warning": 1, "critical": 2}


class Overview(Struct):
    """The facts about all of a message's items."""

    count: int
    first: list[Item]  # those that a list shows
    newest: Item
    topics: tuple[str, ...]
    link: str | None  # if all items share it
    severity: Severity  # the highest
    ack_url: str | None  # of the newest item that has one
    acknowledgements: dict[str, str]  # the item's title by URL
    actors: dict[str, str | None]  # the name by id, in the order of their first items


def overview_of(items: Sequence[Item], with_actors: bool) -> Overview:
    """Only templates need the actors, of whom there may be as many as there are items."""
    overview = None
    topics = {}
    for item in items:
        if overview is None:
            overview = Overview(0, [], item, (), item.link, item.severity, None, {}, {})
        elif _SEVERITY_RANK[item.severity] > _SEVERITY_RANK[overview.severity]:
            overview.severity = item.severity
        overview.count += 1
        overview.newest = item
        topics[item.topic] = True
        if overview.count <= MOST_ITEMS:
            overview.first.append(item)
        if item.link != overview.link:
            overview.link = None
        if item.ack_url:
            overview.ack_url = item.ack_url
            if len(overview.acknowledgements) < MOST_ACKNOWLEDGEMENTS:
                overview.acknowledgements[item.ack_url] = item.title
        if with_actors and item.actor:
            overview.actors[item.actor] = item.actor_name or overview.actors.get(item.actor)
    assert overview, "a message has at least one item"
    overview.topics = tuple(topics)
    return overview
