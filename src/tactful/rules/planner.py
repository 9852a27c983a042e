"""The one planner. Fan-out, the claim, replanning and `explain` each hand it some messages, and act on its word."""

from collections.abc import Iterable

from tactful.model.job import ENDED
from tactful.model.names import BUILT_IN_CHANNELS
from tactful.model.priority import TIERS
from tactful.model.queue import Lane, Notification, QueuedItem, QueuedMessage, Skip
from tactful.rules import fallback, threads
from tactful.rules.facts import Facts
from tactful.rules.holds import note_leaving, recent_key
from tactful.rules.latest_only import supersede
from tactful.rules.packing import Arrival, Packer
from tactful.rules.review import review_item
from tactful.rules.routing import TOLD_FOR, already_told, channels_of, once_key, route_built_in, route_outbound
from tactful.rules.standby import decide_fallbacks
from tactful.rules.stored import StoredQueue
from tactful.rules.timing import must_wait, release_with_presence, set_time


class Planner:
    """Decides where items wait and when messages leave. It changes them in memory, and its packer notes what."""

    def __init__(self, facts: Facts, stored: StoredQueue) -> None:
        self.facts = facts
        self.packer = Packer(facts, stored)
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
                is_urgent |= review_item(self.packer, item, message)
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
                    set_time(packer, message)
            if self._standing_by:
                standing_by, self._standing_by = self._standing_by, {}
                self._arrivals += decide_fallbacks(packer, standing_by)

    def release(self, due: list[QueuedMessage]) -> list[QueuedMessage]:
        """Looks again at messages whose time has come. Returns those that may leave: urgent first, then oldest."""
        now = self.facts.now
        # What is due leaves before an item joins it that counts as accepted at this very instant.
        due = [each for each in due if each.lane.kind != "delayed" or each.oldest < now] or due
        self.review(due)
        self.plan()
        self.facts.recent.prefetch(map(recent_key, due))
        ready = [
            each for each in due if each.count and each.lane.kind != "fallback" and not must_wait(self.packer, each)
        ]
        ready = release_with_presence(self.packer, sorted(ready, key=leaving_order))
        self.plan()
        return ready

    def keep_thread_order(self, ready: list[QueuedMessage]) -> list[QueuedMessage]:
        return threads.keep_order(self.packer, ready)

    def seal(self, message: QueuedMessage) -> bool:
        """Closes a message for its attempt, unless one sealed just before has used up its `limit` or its `once`."""
        facts = self.facts
        if not message.attempts:
            told = [key for item in message.items if item.event.thread and (key := once_key(item, facts)) is not None]
            if told and not message.lane.is_digest:
                self.review([message])
                self.plan()
            if not message.count or (message.lane.limit and must_wait(self.packer, message)):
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

    def _take_arrivals(self) -> None:
        facts, arrivals, self._arrivals = self.facts, self._arrivals, []
        deadlines: dict[QueuedItem, float] = {}
        if threaded := [each for each in arrivals if each.item.event.thread]:
            facts.recent.prefetch(once_key(each.item, facts) for each in threaded)
            for item, lane, _ in threaded:
                if skip := already_told(item, lane, facts):
                    self.packer.skip(item, skip)
            deadlines = supersede(self.packer, [each.item for each in threaded if not each.item.is_skipped])
        for item, lane, tier in arrivals:
            if item.event.thread and item.is_skipped:
                continue
            if item.at > facts.now and facts.topic(item.event, item.channel).after:
                lane = Lane("delayed", lane.tenant, lane.urgent)
            self.packer.assign(item, lane, tier, deadlines.get(item))


def leaving_order(message: QueuedMessage) -> tuple[bool, tuple[float, int]]:
    return not message.is_urgent, threads.age(message)
