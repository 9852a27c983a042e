"""A message on its way out: the draft that is composed, the result that a channel sends, and how that went."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from tactful.model.recipient import Recipient
from tactful.model.words import Severity


class Item(Struct):
    """One notification inside a message."""

    id: str
    topic: str
    key: str | None
    thread: str | None
    title: str
    body: str | None
    link: str | None
    severity: Severity
    actor: str | None
    data: dict[str, Any]
    created_at: datetime


class Attachment(Struct):
    filename: str
    content_type: str
    content: bytes


class Draft(Struct, kw_only=True):
    """All that is known about a message before it has words."""

    id: str
    channel: str
    recipient: Recipient
    items: list[Item]  # oldest first, never empty, links already completed with app_url
    time: datetime
    digest: Literal["daily", "weekly"] | None = None
    has_own_text: bool = True  # false if no event gave a title or a body
    template: str | None = None  # the version that an earlier attempt used, as "name@3"
    sender: str | None = None
    reply_to: str | None = None
    attachments: list[Attachment] = []
    expires_at: datetime | None = None
    unread: int | None = None
    unsubscribe_url: str | None = None
    preferences_url: str | None = None


class Message(Struct, kw_only=True):
    """What a channel sends. `id` is the same on every attempt, and has only letters, digits and `_`."""

    id: str
    recipient: str
    channel: str
    title: str
    body: str  # empty if there is none
    link: str | None
    items: list[Item]
    time: datetime  # of this attempt
    severity: Severity = "info"  # the highest among the items
    locale: str = "en"
    html: str | None = None
    sender: str | None = None
    reply_to: str | None = None
    attachments: list[Attachment] = []
    expires_at: datetime | None = None
    unread: int | None = None  # for a badge
    unsubscribe_url: str | None = None
    template: str | None = None  # the version used, as "name@3"
    note: str | None = None  # for `explain`: why the template was not used

    def as_data(self) -> dict[str, Any]:
        """The `data` object of a webhook."""
        return {
            "id": self.id,
            "recipient": self.recipient,
            "channel": self.channel,
            "title": self.title,
            "body": self.body,
            "link": self.link,
            "count": len(self.items),
            "items": self.items,
        }


class Outcome(Struct, frozen=True):
    """How one send to one address went. `detail` is shown to operators, so it holds no secret."""

    status: Literal["sent", "retry", "failed", "gone"]
    detail: str = ""
    retry_after: float | None = None  # seconds, if the provider asked for a pause


class TemplateVersion(Struct, frozen=True):
    """One immutable version of `templates/<name>/`, with the shared layouts as they were then."""

    name: str
    version: int
    files: dict[str, str]  # source by path, relative to the templates folder
    pushed_at: float
