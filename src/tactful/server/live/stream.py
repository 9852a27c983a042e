"""One inbox as a response of server-sent events."""

import asyncio
from typing import Self

import msgspec
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from tactful.engine.personal.changes import News, Place, newest_of
from tactful.model.calls.queries import About, NumberCursor
from tactful.model.names import Name
from tactful.server.live.follower import Follower
from tactful.server.live.hub import Hub

_PULSE = b":\n\n"


class StreamQuery(About):
    cursor: NumberCursor | None = None
    tab: Name | None = None
    visible: bool = True


class EventStream(Response):
    """A `notification` for each arrival, and a `state` at the start and after every change."""

    media_type = "text/event-stream"

    def __init__(self, hub: Hub, follower: Follower) -> None:
        self.status_code = 200
        self.init_headers({"X-Accel-Buffering": "no"})  # or nginx holds events back
        self._hub = hub
        self._follower = follower

    @classmethod
    async def open(cls, hub: Hub, query: StreamQuery, expiry: float | None) -> Self:
        """With no cursor, it has all that arrives from now on, even before the client sees the answer."""
        present = await asyncio.to_thread(hub.engine.read, newest_of, query.id)
        if tab := (query.id, query.tab) if query.tab else None:
            await hub.tabs.open((tab, query.visible))
        return cls(hub, Follower(Place(query.id, int(query.cursor or present)), tab, expiry))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        follower = self._follower
        self._hub.join(follower)
        listening = asyncio.create_task(self._end_on_disconnect(receive))
        try:
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            while await follower.bell.wait() and not follower.has_ended:
                follower.bell.clear()
                news = follower.news
                await send({"type": "http.response.body", "body": _frames(news) if news else _PULSE, "more_body": True})
                if news:
                    self._hub.ask_for_more(follower)
                del news  # or every idle stream would keep its last page in memory
            await send({"type": "http.response.body"})
        finally:
            listening.cancel()
            self._hub.leave(follower)

    async def _end_on_disconnect(self, receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self._follower.end()


def _frames(news: News) -> bytes:
    arrivals = (_frame("notification", each.item.id, each) for each in news.arrived)
    return b"".join(arrivals) + _frame("state", news.place.cursor, {"unread": news.unread})


def _frame(name: str, id: object, data: object) -> bytes:
    return f"event: {name}\nid: {id}\ndata: ".encode() + msgspec.json.encode(data) + b"\n\n"
