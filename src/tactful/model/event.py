"""An event as stored."""

import os
import time
from typing import Any

from msgspec import Struct

from tactful.model.recipient import Address
from tactful.model.words import Severity

# The queues of fan-out. Messages have the first two. The last is for events accepted while Tactful was off.
PRIORITIES = URGENT, NORMAL, BULK, SILENT = 0, 1, 2, 3


class Content(Struct, omit_defaults=True):
    title: str | None = None
    body: str | None = None
    link: str | None = None
    data: dict[str, Any] = {}
    actor: str | None = None
    mentions: list[str] = []
    severity: Severity = "info"
    pinned: bool | None = None
    expires_at: float | None = None
    sender: str | None = None
    reply_to: str | None = None
    # Stand in for the addresses of `addressee`, and of nobody who gets a copy.
    addresses: dict[str, list[Address]] = {}
    addressee: str | None = None
    has_attachments: bool = False
    from_feed: bool = False
    # Accepted while Tactful was off, so for the inbox alone.
    silent: bool = False

    @property
    def stands_alone(self) -> bool:
        return self.has_attachments or bool(self.addresses)


class Event(Struct):
    id: str
    topic: str
    key: str | None
    thread: str | None
    at: float  # when it counts as accepted
    cancelled_at: float | None
    weight: int  # its bytes, which bound how many are in memory at once
    content: Content

    @property
    def title(self) -> str:
        return self.content.title or self.topic


def new_id(prefix: str) -> str:
    """Unique without asking the database, and sorts by creation, which keeps an index compact."""
    return f"{prefix}_{time.time_ns() // 1000:013x}{os.urandom(5).hex()}"
