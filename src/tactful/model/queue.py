"""A message as the engine keeps it: which notifications it carries, and what it waits for."""

import re
from typing import Literal

from msgspec import Struct

from tactful.model.event import Event
from tactful.model.job import Job


class Lane(Struct, frozen=True, omit_defaults=True):
    """How an item waits. Items for one recipient and channel share a message if their lanes merge and are equal."""

    kind: Literal["urgent", "alone", "single", "batch", "catch_up", "daily", "weekly"]
    window: float = 0.0
    max_wait: float | None = None
    max_items: int | None = None
    presence: float = 0.0
    group: str | None = None

    @property
    def merges(self) -> bool:
        return self.kind in ("batch", "catch_up", "daily", "weekly")

    @property
    def is_digest(self) -> bool:
        return self.kind in ("daily", "weekly")

    @property
    def catches_up(self) -> bool:
        """Whether quiet hours move its items into the catch-up."""
        return self.kind in ("single", "batch")


SkipReason = Literal[
    "read",
    "cancelled",
    "expired",
    "muted",
    "not_mentioned",
    "no_address",
    "off",
    "busy",
    "offline",
    "quiet_hours",
]


class Skip(Struct, frozen=True, array_like=True, omit_defaults=True):
    """Why a notification does not go out on a channel."""

    reason: SkipReason
    rule: str | None = None
    at: float | None = None


class QueuedItem(Struct, eq=False):
    """One notification's place on one outbound channel."""

    notification: int
    channel: str
    event: Event
    read_at: float | None = None
    cancelled_at: float | None = None  # for this recipient alone
    message: "QueuedMessage | None" = None
    skip: Skip | None = None


class QueuedMessage(Job, eq=False):
    recipient: str = ""
    channel: str = ""
    lane: Lane = Lane("single")
    open: bool = False  # whether items may still join
    count: int = 0
    weight: int = 0
    oldest: float = 0.0
    newest: float = 0.0
    released: bool = False  # from its window and from presence
    settled: list[str] = []  # addresses that need no further attempt
    template: str | None = None
    # Those of its entries that are in memory: all of them at a claim, and otherwise only those that matter.
    entries: list[QueuedItem] = []

    @property
    def public_id(self) -> str:
        # With the time in it, a restored backup cannot reuse an id that receivers have seen.
        return f"msg_{int(self.created_at * 1e6):014x}{self.id:x}"


def message_number(public_id: str) -> int | None:
    found = re.fullmatch(r"msg_[0-9a-f]{14}([0-9a-f]{1,15})", public_id)
    return int(found[1], 16) if found else None
