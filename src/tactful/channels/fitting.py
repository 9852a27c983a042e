"""Fitting a message into a payload of limited size."""

from collections.abc import Callable

from msgspec.structs import replace

from tactful.content.cut import cut_to_fit, one_line
from tactful.model.message import Message


def fit_payload(message: Message, size: Callable[[Message], int], limit: int, ellipsis: str = "…") -> Message:
    """Cuts the body. A title or a link that would crowd it out gives way first."""
    message = replace(message, title=one_line(message.title))
    if size(message) <= limit:
        return message
    if size(replace(message, title="", body="")) > limit * 2 // 3:
        message = replace(message, link=None)  # half a link leads nowhere
    body = message.body

    def title_fits(title: str) -> bool:
        if size(replace(message, title=title)) <= limit:
            return True
        return size(replace(message, title=title, body="")) <= limit * 3 // 4

    # No character takes less than one unit, so the search can start from a slice.
    message = replace(message, title=cut_to_fit(message.title[: limit + 1], title_fits, ellipsis))
    body = cut_to_fit(body[: limit + 1], lambda text: size(replace(message, body=text)) <= limit, ellipsis)
    return replace(message, body=body)


def as_text(message: Message) -> str:
    """Title, body and link, for services that take one text."""
    return "\n".join(filter(None, [message.title, message.body, message.link]))


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def seconds_to_live(message: Message, longest: float) -> int:
    """How long a push service may keep the message for a device that is away."""
    if message.expires_at is not None:
        longest = min(longest, (message.expires_at - message.time).total_seconds())
    return max(0, int(longest))
