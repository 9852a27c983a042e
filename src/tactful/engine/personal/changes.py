"""The change feed: what each follower of an inbox has not seen yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import msgspec

from tactful.engine.calls.inbox import inbox_item
from tactful.engine.core import UnitOfWork
from tactful.model.results import InboxItem
from tactful.store.reports import changes, inbox
from tactful.store.reports.changes import Arrival
from tactful.store.tables.notifications import ABSENT, HIDDEN, SHOWN

Shelf = Literal["shown", "hidden"] | None

_SHELVES: dict[int, Shelf] = {SHOWN: "shown", HIDDEN: "hidden", ABSENT: None}
_PAGE = 50
_BYTES_AT_ONCE = 4 * 2**20
_FRESH = 300.0  # after a longer absence, a pop-up or a sound would be for old news


class Place(NamedTuple):
    """How far a follower has come."""

    recipient: str
    cursor: int
    revision: int | None = None  # until its first news


@dataclass(slots=True)
class Arrived:
    item: InboxItem
    inbox: Shelf
    desktop: bool
    sound: bool


class News(NamedTuple):
    place: Place  # where it leaves the follower
    arrived: list[Arrived]
    unread: int


def newest_of(work: UnitOfWork, recipient: str) -> int:
    return changes.heads(work.tx, [recipient])[recipient].newest


def news_for(work: UnitOfWork, places: Sequence[Place]) -> dict[Place, News]:
    """One query, unless something is new. If much is, the later places are left for the next call."""
    heads = changes.heads(work.tx, list({place.recipient for place in places}))
    moves: dict[Place, tuple[Place, list[Arrival]]] = {}
    weight = 0
    for place in dict.fromkeys(places):
        id, cursor, _ = place
        head, found = heads[id], []
        if cursor < head.newest:
            found = changes.between(work.tx, id, cursor, head.newest, _PAGE)
        reached = Place(id, found[-1].shelved.id if len(found) == _PAGE else head.newest, head.revision)
        if reached != place:
            moves[place] = reached, found
        if (weight := weight + sum(each.shelved.event.weight for each in found)) > _BYTES_AT_ONCE:
            break
    unread = inbox.unread_counts(work.tx, list({place.recipient for place in moves})) if moves else {}
    return {
        place: News(reached, [each for one in found if (each := _arrived(work, one))], unread[place.recipient])
        for place, (reached, found) in moves.items()
    }


def _arrived(work: UnitOfWork, arrival: Arrival) -> Arrived | None:
    """None for what goes only by other channels: a password reset is not for whoever has the page open."""
    shelved, verdicts = arrival.shelved, msgspec.json.decode(arrival.verdicts)
    is_news = shelved.read_at is None and work.now - shelved.event.at < _FRESH
    desktop, sound = (is_news and verdicts.get(channel, "absent") is None for channel in ("desktop", "sound"))
    if arrival.shelf == ABSENT and not desktop and not sound:
        return None
    return Arrived(inbox_item(shelved, work.settings), _SHELVES[arrival.shelf], desktop, sound)
