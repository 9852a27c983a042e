"""When a message is due, and why. Every wait that one message can tell by itself is decided here."""

from tactful.model.ids import key_of
from tactful.model.queue import QueuedMessage
from tactful.model.recipient import Recipient
from tactful.model.times import DAY_NAMES
from tactful.model.words import Hold
from tactful.rules.calendar import end_of_spans, first_inside, next_full_hour, next_occurrence
from tactful.rules.facts import Facts

Wait = tuple[float, Hold | None]

# The holds that nobody planned. Only these count toward a fallback's deadline.
UNPLANNED: tuple[Hold, ...] = ("retry", "rate_limit", "thread", "paused", "set_aside")
# The types of channel that make a phone ring or buzz.
_INTERRUPTING = {"webpush", "fcm", "apns", "twilio", "ntfy", "slack", "discord", "telegram", "apprise"}
_WEEK = 7 * 86400.0


def hold_of(message: QueuedMessage, facts: Facts) -> Wait:
    """A time at or before now means that the message may leave."""
    recipient, now = facts.recipients[message.recipient], facts.now
    due, hold = own_hold(message, recipient, facts)
    if message.not_before and message.not_before > due:
        due, hold = message.not_before, "rate_limit"
    if due > now:
        return due, hold
    if recipient.quiet_hours or recipient.quiet_until or message.lane.hours:
        time, cause = _polite_time(message, recipient, facts)
        if time > now:
            return time, cause
    if message.lane.limit and not message.attempts and (room_at := _room_in_budget(message, facts)) > now:
        return room_at, "limit"
    return due, hold


def own_hold(message: QueuedMessage, recipient: Recipient, facts: Facts) -> Wait:
    """The wait that belongs to its lane, or to its retry list."""
    lane = message.lane
    if message.attempts:
        return 0.0 if message.hurried else message.step_at or 0.0, "retry"
    if lane.is_digest:
        return _digest_time(message, recipient, facts), "digest"
    if lane.kind == "delayed":
        return message.oldest, "after"
    if message.released or lane.kind == "catch_up":
        return message.oldest, message.hold
    due: float
    hold: Hold | None
    if waits_for_presence(message, recipient):
        due, hold = _presence_end(message, recipient), "presence"
    else:
        due, hold = window_end(message), "batch" if lane.window else None
    return min(due, message.due_by) if message.due_by else due, hold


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


def recent_key(message: QueuedMessage) -> int | None:
    """Where its budget is kept, or the time of the last such digest."""
    lane = message.lane
    if lane.limit:
        return key_of("limit", message.recipient, message.channel, lane.limit.source, lane.limit.thread or "")
    return key_of(lane.kind, message.recipient, message.channel, lane.tenant) if lane.is_digest else None


def note_leaving(message: QueuedMessage, facts: Facts) -> None:
    """Counts a first attempt in its budget, or as the last digest."""
    if (key := recent_key(message)) is None:
        return
    if limit := message.lane.limit:
        times = [*facts.recent.get(key), facts.now][-limit.messages :]
        facts.recent.put(key, message.recipient, times, facts.now + limit.seconds)
    else:
        facts.recent.put(key, message.recipient, [facts.now], facts.now + _WEEK)


def _recent_times(message: QueuedMessage, facts: Facts) -> list[float]:
    key = recent_key(message)
    return [] if key is None else facts.recent.get(key)


def _room_in_budget(message: QueuedMessage, facts: Facts) -> float:
    limit, times = message.lane.limit, _recent_times(message, facts)
    return times[-limit.messages] + limit.seconds if limit and len(times) >= limit.messages else 0.0


def _digest_time(message: QueuedMessage, recipient: Recipient, facts: Facts) -> float:
    after, zone = max([message.oldest, *_recent_times(message, facts)]), facts.zone_of(recipient)
    wall_time = recipient.digest_at or facts.settings.digest_at
    match message.lane.kind:
        case "hourly":
            hour = next_full_hour(after, zone)
            while (end := quiet_end(recipient, zone, hour)) and hour < after + _WEEK:
                hour = next_full_hour(end - 1, zone)
            return hour
        case "weekly":
            day = DAY_NAMES.index(recipient.digest_day or facts.settings.digest_day)
            return next_occurrence(after, wall_time, zone, [day])
        case "weekdays":
            return next_occurrence(after, wall_time, zone, range(5))
    return next_occurrence(after, wall_time, zone)


def _polite_time(message: QueuedMessage, recipient: Recipient, facts: Facts) -> Wait:
    """The first moment from now on that quiet hours and the topic's `hours` allow."""
    lane, now, zone = message.lane, facts.now, facts.zone_of(recipient)
    if message.is_urgent or lane.kind == "delayed" or (lane.is_digest and not _minds_quiet(message, recipient, facts)):
        return now, None
    after_quiet = quiet_end(recipient, zone, now) or now
    if not lane.hours:
        return after_quiet, "quiet_hours"
    moment = after_quiet
    while moment < after_quiet + _WEEK + 86400:
        moment = first_inside(moment, lane.hours, zone)
        if not (end := quiet_end(recipient, zone, moment)):
            return moment, "quiet_hours" if moment == after_quiet else "hours"
        moment = end
    # All of `hours` lies in quiet hours. It waits for the first of them since it came due, and then for their end.
    first = first_inside(message.oldest, lane.hours, zone)
    return max(quiet_end(recipient, zone, first) or first, after_quiet), "hours"


def _minds_quiet(digest: QueuedMessage, recipient: Recipient, facts: Facts) -> bool:
    """A digest may come in quiet hours if it wakes nobody, or at a time that its recipient chose."""
    table = facts.settings.channels.get(digest.channel)
    return digest.lane.kind == "hourly" or (
        table is not None and table.type in _INTERRUPTING and not recipient.digest_at
    )


def quiet_end(recipient: Recipient, zone: str, now: float) -> float | None:
    """When the recipient may be told again, if not now. A pause may run into quiet hours."""
    end = max(now, recipient.quiet_until) if recipient.quiet_until else now
    if recipient.quiet_hours:
        end = end_of_spans(end, recipient.quiet_hours, zone) or end
    return end if end > now else None
