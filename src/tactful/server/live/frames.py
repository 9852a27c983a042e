"""An inbox's news in the format of server-sent events."""

from typing import NamedTuple

import msgspec

from tactful.engine.personal.changes import News, Place

PULSE = b":\n\n"
_BYTES_AT_ONCE = 128 * 1024


class Frames(NamedTuple):
    """Events to write in one piece, and the place at which they leave a follower."""

    place: Place
    text: bytes


def frames_of(news: News) -> Frames:
    """Stops early once the piece is large. The rest is read again when the client has taken this much."""
    place, text = news.place, bytearray()
    for each in news.arrived:
        text += _frame("notification", each.item.id, each)
        if len(text) > _BYTES_AT_ONCE:
            place = place._replace(cursor=int(each.item.id))
            break
    return Frames(place, bytes(text) + _frame("state", place.cursor, {"unread": news.unread}))


def _frame(name: str, id: object, data: object) -> bytes:
    return f"event: {name}\nid: {id}\ndata: ".encode() + msgspec.json.encode(data) + b"\n\n"
