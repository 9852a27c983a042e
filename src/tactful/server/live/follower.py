"""One open stream, as the hub sees it."""

import asyncio
from dataclasses import dataclass, field

from tactful.engine.personal.changes import Place
from tactful.server.api.access import Caller
from tactful.server.live.frames import Frames
from tactful.store.tables.tabs import TabKey


@dataclass(slots=True, eq=False)
class Follower:
    """A client that follows an inbox: how far it has come, and what is still to be written to it."""

    place: Place
    tab: TabKey | None
    caller: Caller
    unwritten: bytes | None = None  # the hub reads nothing more for it meanwhile, which bounds a slow reader's memory
    has_ended: bool = False
    has_hung_up: bool = False
    bell: asyncio.Event = field(default_factory=asyncio.Event)

    def tell(self, frames: Frames) -> None:
        self.place, self.unwritten = frames
        self.bell.set()

    def end(self) -> None:
        self.has_ended = True
        self.bell.set()
