"""The one planner. Fan-out, the claim, replanning and `explain` each hand it some messages, and act on its word."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from tactful.model.ids import key_of
from tactful.model.job import ENDED
from tactful.model.names import BUILT_IN_CHANNELS
from tactful.model.priority import TIERS
from tactful.model.queue import Lane, Notification, QueuedItem, QueuedMessage, Skip
from tactful.rules import fallback, threads
from tactful.rules.facts import Facts
from tactful.rules.holds import UNPLANNED, hold_of, note_leaving, own_hold, recent_key, waits_for_presence, window_end
from tactful.rules.packing import Packer
from tactful.rules.routing import (
    TOLD_FOR,
    already_told,
    channels_of,
    once_key,
    route_again,
    route_built_in,
    route_outbound,
)
from tactful.rules.stored import Ending, StoredQueue

_LATEST_FOR = 7 * 86400.0


class Arrival(NamedTuple):
    """An item that now counts as accepted on its channel, or is on its way to that."""

    item: QueuedItem
    lane: Lane
    tier: int


class Planner:
    """Decides where items wait and when messages leave. It changes them in memory, and its packer notes what."""

    def __init__(self, facts: Facts, stored: StoredQueue) -> None:
        self.facts = facts
        self.packer = Packer(facts, stored)
        self._stored = stored
        self._arrivals: list[Arrival] = []
        self._standing_by: dict[QueuedMessage, None] = {}

    def route(self, notification: Notification, tier: int) -> None:
        """Gives a new notification its route on each channel. `plan` then puts its items into messages."""
        facts, event = self.facts, notification.event
        for channel in channels_of(event, facts):
            if channel in BUILT_IN_CHANNELS:
                notification.routes[channel] = route_built_in(notification, channel, facts)
                continue
            route = route_outbound(notification, channel, facts)
            item, topic = QueuedItem(notification, channel, notification.at), facts.topic(event, channel)
            if isinstance(route, Skip):
                self.packer.skip(item, route)
            elif topic.fallback_for and fallback.first_channels(item, facts):
                self.packer.assign(item, Lane("fallback", route.tenant, route.urgent), tier)
            else:
                item.at += topic.after
                self._arrivals.append(Arrival(item, route, tier))

    def review(self, messages: Iterable[QueuedMessage]) -> None:
        """Drops the items that should no longer go, and moves those that now belong in another lane."""
        messages = list(messages)
        if "once" in self.facts.settings.topics.keys:
            self.facts.recent.prefetch(once_key(item, self.facts) for each in messages for item in each.items)
        for message in messages:
            is_urgent = False
            for item in message.items:
                is_urgent |= self._review_item(item, message)
            self.packer.measure(message)
            if message.lane.kind == "fallback":
                self._standing_by[message] = None
            elif message.lane.kind == "catch_up" and message.is_urgent and message.is_whole and not is_urgent:
                message.priority += TIERS  # the urgent items that were in it have dropped out

    def plan(self, *messages: QueuedMessage) -> None:
        """Packs what has arrived or moved, and gives every message that changed, and these, their time."""
        packer = self.packer
        packer.touched.update(dict.fromkeys(each for each in messages if each.lane.kind != "fallback"))
        while self._arrivals or self._standing_by or packer.has_work:
            self._take_arrivals()
            packer.pack()
            touched, packer.touched = packer.touched, {}
            self.facts.recent.prefetch(map(recent_key, touched))
            for message in touched:
                if message.count and message.lane.kind == "fallback":
                    self._standing_by[message] = None
                elif message.count and message.state not in ("sending", *ENDED):
                    self._set_time(message)
            self._decide_fallbacks()

    def release(self, due: list[QueuedMessage]) -> list[QueuedMessage]:
        """Looks again at messages whose time has come. Returns those that may leave: urgent first, then oldest."""
        now = self.facts.now
        # What is due leaves before an item joins it that counts as accepted at this very instant.
        due = [each for each in due if each.lane.kind != "delayed" or each.oldest < now] or due
        self.review(due)
        self.plan()
        self.facts.recent.prefetch(map(recent_key, due))
        ready = [each for each in due if each.count and each.lane.kind != "fallback" and not self._must_wait(each)]
        ready = self._release_with_presence(sorted(ready, key=leaving_order))
        self.plan()
        return ready

    def keep_thread_order(self, ready: list[QueuedMessage]) -> list[QueuedMessage]:
        """Of these, the ones that need not follow an older message of their thread."""
        older, free = threads.older_in_threads(ready, self._stored), []
        for message in ready:
            if not (found := older.get(message)) or not (wait := threads.following(message, found, self.facts)):
                free.append(message)
                continue
            message.following_since = message.following_since or self.facts.now
            message.due, message.hold, message.awaits = wait.until, "thread", wait.leader
            self.packer.changed[message] = None
            for retry in wait.to_hurry:
                retry.hurried = True
                if retry.hold != "thread":
                    self._set_time(retry)
                self.packer.changed[retry] = None
        return free

    def seal(self, message: QueuedMessage) -> bool:
        """Closes a message for its attempt, unless one sealed just before has used up its `limit` or its `once`."""
        facts = self.facts
        if not message.attempts:
            told = [key for item in message.items if item.event.thread and (key := once_key(item, facts)) is not None]
            if told and not message.lane.is_digest:
                self.review([message])
                self.plan()
            if not message.count or (message.lane.limit and self._must_wait(message)):
                self.plan()
                return False
            note_leaving(message, facts)
            for key in () if message.lane.is_digest else told:
                facts.recent.put(key, message.recipient, [facts.now], facts.now + TOLD_FOR)
        self.packer.close(message)
        message.awaits = message.following_since = message.hurried = message.fault = None
        return True

    def hurry(self, message: QueuedMessage) -> None:
        """Ends a wait for a batch or for presence."""
        if message.hold in ("batch", "presence"):
            message.released = True
            self.packer.touch(message)

    def _review_item(self, item: QueuedItem, message: QueuedMessage) -> bool:
        """Returns whether the item is urgent, and stays."""
        route, lane = route_again(item, self.facts), message.lane
        if isinstance(route, Lane) and not message.attempts and lane.kind != "fallback":
            route = already_told(item, route, self.facts) or route
        if isinstance(route, Skip):
            self.packer.drop(item, message, route)
            return False
        if route is None or message.attempts or lane.kind == "fallback":
            return message.is_urgent
        if item.event.is_trimmed and lane.kind == route.kind:  # its `group_by` value is not in memory
            route = replace(route, group=lane.group)
        if lane.kind == "delayed":
            route = lane if item.at > self.facts.now else route
        elif lane.is_digest and route.catches_up and (route.group or item.at + route.window <= self.facts.now):
            # What a changed preference releases leaves as one message. An open window merges by itself.
            route = replace(route.catch_up(), sender=None)
        elif lane.kind == "catch_up" and route.catches_up and replace(route.catch_up(), sender=lane.sender) == lane:
            return route.urgent
        if route != lane:
            self.packer.move(item, message, route)
        return route.urgent

    def _must_wait(self, message: QueuedMessage) -> bool:
        due, hold = hold_of(message, self.facts)
        if due <= self.facts.now:
            return False
        if _catches_up(message, hold):
            for item in message.items:
                self.packer.move(item, message, message.lane.catch_up(), message.is_urgent)
        self.packer.touched[message] = None
        return True

    def _set_time(self, message: QueuedMessage) -> None:
        now = self.facts.now
        due, hold = hold_of(message, self.facts)
        ready_at = message.ready_at if hold in UNPLANNED else max(due, min(message.ready_at, now))
        if _catches_up(message, hold):
            due = now  # `release` moves it, with all its items in hand
        elif due <= now and message.state == "queued":
            return
        if due <= now:
            due = max(due, message.oldest) if message.due is None else min(message.due, now)
        state = "retrying" if message.attempts else "waiting"
        if (due, hold, state, ready_at) != (message.due, message.hold, message.state, message.ready_at):
            if ready_at < message.ready_at or hold != message.hold:
                self.packer.awaited[message] = None
            message.due, message.hold, message.ready_at = due, hold, ready_at
            message.state = "retrying" if message.attempts else "waiting"
            self.packer.changed[message] = None

    def _release_with_presence(self, ready: list[QueuedMessage]) -> list[QueuedMessage]:
        """When a presence hold ends, also releases the recipient's other presence-held messages on the channel."""
        lines = {_line(each) for each in ready if waits_for_presence(each, self.facts.recipients[each.recipient])}
        if not lines:
            return ready
        leaving = set(ready)
        held = [*self._stored.held_by_presence({recipient for recipient, _ in lines}), *self.packer.made]
        others = [
            each
            for each in held
            if each.hold == "presence" and each.count and each not in leaving and _line(each) in lines
            if window_end(each) <= self.facts.now and each.state not in ENDED
        ]
        # The first is put back with the others, so that the next claim takes them all in order.
        regrouped = set(map(_line, others))
        for message in (*others, *(each for each in ready if _line(each) in regrouped)):
            message.released = True
            self.packer.touch(message)
        return [each for each in ready if _line(each) not in regrouped]

    def _take_arrivals(self) -> None:
        facts, arrivals, self._arrivals = self.facts, self._arrivals, []
        deadlines: dict[QueuedItem, float] = {}
        if threaded := [each for each in arrivals if each.item.event.thread]:
            facts.recent.prefetch(once_key(each.item, facts) for each in threaded)
            for item, lane, _ in threaded:
                if skip := already_told(item, lane, facts):
                    self.packer.skip(item, skip)
            deadlines = self._supersede([each.item for each in threaded if not each.item.is_skipped])
        for item, lane, tier in arrivals:
            if item.event.thread and item.is_skipped:
                continue
            if item.at > facts.now and facts.topic(item.event, item.channel).after:
                lane = Lane("delayed", lane.tenant, lane.urgent)
            self.packer.assign(item, lane, tier, deadlines.get(item))

    def _supersede(self, arriving: list[QueuedItem]) -> dict[QueuedItem, float]:
        """Applies `latest_only`. Returns, for each newest item, the time that the older ones were due."""
        facts = self.facts
        newest: dict[int, QueuedItem] = {}
        for item in sorted(arriving, key=_order):
            if facts.topic(item.event, item.channel).latest_only and item.thread_key is not None:
                newest[item.thread_key] = item
        if not newest:
            return {}
        facts.recent.prefetch(map(_latest_key, newest))
        by_thread = defaultdict(list)
        for item in dict.fromkeys([*arriving, *self.packer.threaded, *self._stored.items_in(newest)]):
            by_thread[item.thread_key].append(item)
        deadlines = {}
        for key, item in newest.items():
            skip = Skip("superseded", facts.topic(item.event, item.channel).sources["latest_only"])
            if list(_order(item)) < facts.recent.get(_latest_key(key)):  # a newer one was fanned out first
                self.packer.skip(item, skip)
            else:
                facts.recent.put(
                    _latest_key(key), item.notification.recipient, [*_order(item)], facts.now + _LATEST_FOR
                )
            older = [each for each in by_thread[key] if self._gives_way(each, item)]
            if times := [time for each in older if (time := self._hand_over(each, item, skip)) is not None]:
                deadlines[item] = min(times)
        return deadlines

    def _gives_way(self, older: QueuedItem, newer: QueuedItem) -> bool:
        topic = self.facts.topic(older.event, older.channel)
        is_theirs = older.notification.recipient == newer.notification.recipient
        return (
            is_theirs
            and _order(older) < _order(newer)
            and not older.is_skipped
            and (topic.latest_only or not topic.mandatory)
        )

    def _hand_over(self, older: QueuedItem, newer: QueuedItem, skip: Skip) -> float | None:
        """Drops the older item, and lets the newer take over its wait. Returns when the older was due."""
        message, due = self._standing(older.notification, older.channel), None
        if not isinstance(message, QueuedMessage):
            if message is None:  # it has only just arrived itself
                newer.at = min(newer.at, older.at)
                self.packer.skip(older, skip)
            return None
        if message.lane.kind not in ("fallback", "delayed") and message.state != "sending":
            due = max(own_hold(message, self.facts.recipients[message.recipient], self.facts)[0], self.facts.now)
        if message.lane.kind != "fallback":
            newer.at = min(newer.at, (due or newer.at) if message.attempts else older.at)
        self._withdraw(older.notification, message, skip)
        return due

    def _decide_fallbacks(self) -> None:
        standing_by, self._standing_by = [each for each in self._standing_by if each.count and each.items], {}
        ids = {
            route for each in standing_by for route in each.items[0].notification.routes.values() if type(route) is int
        }
        self._stored.endings(ids - self._stored.with_ids(ids).keys())
        for message in standing_by:
            if message.lane.kind == "fallback" and not message.items[0].is_skipped:
                self._decide_fallback(message, message.items[0])

    def _decide_fallback(self, message: QueuedMessage, item: QueuedItem) -> None:
        facts, notification = self.facts, item.notification
        match verdict := fallback.decide(item, lambda channel: self._standing(notification, channel), facts):
            case fallback.Undecided():
                message.due, message.awaits, message.hold = *verdict, "fallback"
                self.packer.changed[message] = None
            case fallback.Needed():
                self._fall_back(message, item, verdict.at)
            case Skip():
                self.packer.drop(item, message, verdict)

    def _fall_back(self, standby: QueuedMessage, item: QueuedItem, at: float) -> None:
        """If the item can go on its channel, the channels before that one give it up."""
        facts, notification = self.facts, item.notification
        route = route_again(item, facts) or Skip("no_address")
        if isinstance(route, Lane):
            route = already_told(item, route, facts) or route
        if isinstance(route, Skip):
            self.packer.drop(item, standby, route)
            return
        item.at = at + facts.topic(item.event, item.channel).after
        self.packer.take_out(item, standby)
        self._arrivals.append(Arrival(item, route, standby.priority % TIERS))
        for channel in fallback.first_channels(item, facts):
            if isinstance(first := self._standing(notification, channel), QueuedMessage):
                self._withdraw(notification, first, Skip("fell_back", f"to {item.channel}"))

    def _standing(self, notification: Notification, channel: str) -> fallback.Standing:
        """Where a notification is on a channel: in a waiting message, in one that has ended, or skipped."""
        route = notification.routes.get(channel)
        if isinstance(route, int):
            route = self._stored.with_ids([route]).get(route) or self._stored.endings([route]).get(route)  # type: ignore[assignment]
        if isinstance(route, QueuedMessage) and route.state in ENDED:
            return Ending(route.state, route.finished_at or self.facts.now)
        return route  # type: ignore[return-value]

    def _withdraw(self, notification: Notification, message: QueuedMessage, skip: Skip) -> None:
        """Takes a notification out of a message. One in flight loses it only if it comes to a retry."""
        self._stored.fill(message, notification)
        for item in message.items:
            if item.notification is notification:
                self.packer.drop(item, message, skip)


def leaving_order(message: QueuedMessage) -> tuple[bool, tuple[float, int]]:
    return not message.is_urgent, threads.age(message)


def _order(item: QueuedItem) -> tuple[float, float]:
    return item.event.at, item.event.id


def _latest_key(thread_key: int) -> int:
    return key_of("latest", str(thread_key))


def _line(message: QueuedMessage) -> tuple[str, str]:
    return message.recipient, message.channel


def _catches_up(message: QueuedMessage, hold: str | None) -> bool:
    return hold in ("quiet_hours", "hours", "limit") and message.lane.catches_up and not message.attempts
