"""Giving messages the times that their holds ask for, and finding whether one that is due may leave."""

from tactful.model.job import ENDED, JobState
from tactful.model.queue import QueuedItem, QueuedMessage
from tactful.rules.constraints import catch_up_for, constraint_on, constraints_in
from tactful.rules.holds import UNPLANNED, held_back, hold_of, waits_for_presence, window_end
from tactful.rules.packing import Packer


def set_time(packer: Packer, message: QueuedMessage) -> None:
    now = packer.facts.now
    due, hold = hold_of(message, packer.facts)
    ready_at = min(message.ready_at, max(due, now)) if hold in UNPLANNED else max(due, min(message.ready_at, now))
    if _catches_up(message, hold):
        due = now  # `release` moves it, with all its items in hand
    elif due <= now and message.state == "queued":
        return
    if due <= now:
        due = max(due, message.oldest) if message.due is None else min(message.due, now)
    state: JobState = "retrying" if message.attempts else "waiting"
    if (due, hold, state, ready_at) != (message.due, message.hold, message.state, message.ready_at):
        if ready_at < message.ready_at or hold != message.hold:
            packer.awaited[message] = None
        message.due, message.hold, message.state, message.ready_at = due, hold, state, ready_at
        packer.changed[message] = None


def must_wait(packer: Packer, message: QueuedMessage) -> bool:
    """The message's items are loaded. Those that are held back move into their catch-ups."""
    facts = packer.facts
    due, hold = hold_of(message, facts)
    if due <= facts.now:
        is_new_batch = facts.has_constraints and message.lane.kind == "batch" and not message.attempts
        return is_new_batch and _hold_back_items(packer, message)
    if _catches_up(message, hold):
        _catch_up(packer, message, message.items)
    packer.touched[message] = None
    return True


def _hold_back_items(packer: Packer, batch: QueuedMessage) -> bool:
    """Takes out the items that their `hours` or `limit` hold back. Returns whether that is all of them."""
    facts = packer.facts
    if not (closed := {each for each in constraints_in(batch, facts) if held_back(batch, *each, facts)[0] > facts.now}):
        return False
    held = [item for item in batch.items if constraint_on(item, facts) in closed]
    _catch_up(packer, batch, held)
    batch.released = True  # the rest has had its window
    return len(held) == batch.count


def _catch_up(packer: Packer, message: QueuedMessage, items: list[QueuedItem]) -> None:
    for item in items:
        packer.move(item, message, catch_up_for(item, message.lane, packer.facts), message.is_urgent)


def release_with_presence(packer: Packer, ready: list[QueuedMessage]) -> list[QueuedMessage]:
    """When a presence hold ends, also releases the recipient's other presence-held messages on the channel."""
    lines = {_line(each) for each in ready if waits_for_presence(each, packer.facts.recipients[each.recipient])}
    if not lines:
        return ready
    leaving = set(ready)
    held = [*packer.stored.held_by("presence", {recipient for recipient, _ in lines}), *packer.made]
    others = [
        each
        for each in held
        if each.hold == "presence" and each.count and each not in leaving and _line(each) in lines
        if window_end(each) <= packer.facts.now and each.state not in ENDED
    ]
    # The first is put back with the others, so that the next claim takes them all in order.
    regrouped = set(map(_line, others))
    for message in (*others, *(each for each in ready if _line(each) in regrouped)):
        message.released = True
        packer.touch(message)
    return [each for each in ready if _line(each) not in regrouped]


def _line(message: QueuedMessage) -> tuple[str, str]:
    return message.recipient, message.channel


def _catches_up(message: QueuedMessage, hold: str | None) -> bool:
    return hold in ("quiet_hours", "hours", "limit") and message.lane.catches_up and not message.attempts
