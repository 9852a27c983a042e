"""One open stream, as the hub sees it."""

import asyncio
from dataclasses import dataclass, field

from tactful.engine.personal.changes import News, Place
from tactful.store.tables.tabs import TabKey


@dataclass(slots=True, eq=False)
class Follower:
    place: Place
    tab: TabKey | None
    expiry: float | None  # of its token
    news: News | None = None  # until it is written out, so a slow reader holds one page at most
    has_ended: bool = False
    bell: asyncio.Event = field(default_factory=asyncio.Event)

    def tell(self, news: News) -> None:
        self.place, self.news = news.place, news
        self.bell.set()

    def end(self) -> None:
        self.has_ended = True
        self.bell.set()
