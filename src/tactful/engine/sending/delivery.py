"""A claimed message, from its claim to its record."""

from tactful.content.compose import Composer
from tactful.engine.job_queue import Claim
from tactful.model.message import Message, Outcome
from tactful.model.queue import QueuedMessage, Skip
from tactful.model.recipient import Address, Recipient
from tactful.rules.facts import Facts


class ClaimContext:
    """What the deliveries of one claim share."""

    __slots__ = ("actors", "composer", "facts")

    def __init__(self, facts: Facts, composer: Composer, actors: dict[str, Recipient]) -> None:
        self.facts = facts  # as they were at the claim
        self.composer = composer
        self.actors = actors


class Delivery(Claim, kw_only=True, eq=False):
    """One attempt at a message, at each address that still needs it."""

    job: QueuedMessage
    context: ClaimContext
    recipient: Recipient
    addresses: list[Address]
    at: float  # of the claim
    lateness: float | None  # of a first attempt
    is_partial: bool  # the claim left some of its content in the database
    has_files: bool
    may_use_template: bool
    provider: int = 0  # its position among the channel's
    is_probe: bool = False  # of a provider that is paused, or down
    is_watched: bool = False  # its provider was not up at the claim
    unread: int | None = None
    dropped: list[tuple[int, Skip]] = []  # the notifications that a large message lost after its claim
    message: Message | None = None  # as its first address gets it
    outcomes: list[tuple[Address, Outcome]] = []

    @property
    def is_early(self) -> bool:
        """Whether it comes ahead of its time on the retry list, and so costs no step."""
        return self.at < (self.job.step_at or 0.0)
