"""A claimed message, from its claim to its record."""

from tactful.engine.source import Flight
from tactful.model.message import Message, Outcome
from tactful.model.queue import QueuedItem, QueuedMessage
from tactful.model.recipient import Address, Recipient


class Delivery(Flight, kw_only=True, eq=False):
    job: QueuedMessage
    recipient: Recipient
    addresses: list[Address]  # those that still need it
    at: float  # of the claim
    lateness: float | None  # of a first attempt
    unread: int | None = None
    early: bool = False  # a probe, ahead of the message's own time
    weight: int = 0  # what it counts for among the channel's bytes in flight

    dropped: list[QueuedItem] = []  # after the claim, from a large message
    message: Message | None = None
    outcomes: list[tuple[Address, Outcome]] = []
    seconds: float = 0.0
    revived: bool = False  # its success ended an outage

    @property
    def is_partial(self) -> bool:
        return len(self.job.entries) < self.job.count

    @property
    def has_files(self) -> bool:
        """An event with attachments is alone in its message."""
        return self.job.entries[0].event.content.has_attachments
