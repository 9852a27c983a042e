"""When a message is due, and why. Batch, presence, quiet hours, digest and retry are all decided here."""

from tactful.config.settings import Settings
from tactful.model.queue import QueuedMessage
from tactful.model.recipient import Recipient
from tactful.model.words import Hold
from tactful.rules.calendar import end_of_span, next_occurrence


def hold_of(message: QueuedMessage, recipient: Recipient, settings: Settings, now: float) -> tuple[float, Hold | None]:
    """A time at or before `now` means that the message may leave."""
    due, hold = _own_hold(message, recipient, settings)
    if message.not_before > due:
        due, hold = message.not_before, "rate_limit"
    if due > now or message.lane.kind == "urgent" or message.lane.is_digest:
        return due, hold
    if end := quiet_end(recipient, settings, now):
        return end, "quiet_hours"
    return due, hold


def _own_hold(message: QueuedMessage, recipient: Recipient, settings: Settings) -> tuple[float, Hold | None]:
    if message.attempts:
        return message.not_before, "rate_limit" if message.hold == "rate_limit" else "retry"
    if message.lane.is_digest:
        return _digest_time(message, recipient, settings), "digest"
    if message.lane.kind == "catch_up":
        return message.oldest, "quiet_hours"
    if message.released:
        return message.oldest, message.hold
    if waits_for_presence(message, recipient):
        return _presence_end(message, recipient), "presence"
    return window_end(message), "batch" if message.lane.window else None


def window_end(message: QueuedMessage) -> float:
    lane = message.lane
    if not message.open:  # full, or never meant to merge
        return message.newest
    if lane.max_wait is None:
        return message.oldest + lane.window
    return min(message.newest + lane.window, message.oldest + lane.max_wait)


def waits_for_presence(message: QueuedMessage, recipient: Recipient) -> bool:
    """Whether presence, and not the window, sets the message's time."""
    if not message.lane.presence or message.released or message.attempts:
        return False
    return _presence_end(message, recipient) > window_end(message)


def _presence_end(message: QueuedMessage, recipient: Recipient) -> float:
    match recipient.presence:
        case "online" | "busy":
            return message.oldest + message.lane.presence
        case "away":
            return min(message.oldest, recipient.presence_since) + message.lane.presence
        case "offline":
            return message.oldest


def digest_slot(message: QueuedMessage) -> str:
    return f"{message.channel} {message.lane.kind}"


def _digest_time(message: QueuedMessage, recipient: Recipient, settings: Settings) -> float:
    return next_occurrence(
        after=max(message.oldest, recipient.last_digests.get(digest_slot(message), 0.0)),
        wall_time=recipient.digest_at or settings.digest_at,
        zone=recipient.timezone or settings.timezone,
        weekday=(recipient.digest_day or settings.digest_day) if message.lane.kind == "weekly" else None,
    )


def quiet_end(recipient: Recipient, settings: Settings, now: float) -> float | None:
    """When the recipient may be told again, if not now. A pause may run into quiet hours."""
    end = max(now, recipient.quiet_until) if recipient.quiet_until else now
    if recipient.quiet_hours:
        end = end_of_span(end, recipient.quiet_hours, recipient.timezone or settings.timezone) or end
    return end if end > now else None
