"""The one planner. Fan-out, the claim, replanning and `explain` each load some messages into it and act."""

from collections.abc import Iterable

from tactful.config.settings import Settings
from tactful.model.queue import Lane, QueuedItem, QueuedMessage, Skip
from tactful.model.recipient import Recipient
from tactful.rules.holds import digest_slot, hold_of, waits_for_presence, window_end
from tactful.rules.routing import route_again

CATCH_UP = Lane("catch_up")


class Planner:
    """Changes messages in memory, and notes what the store must write."""

    def __init__(
        self, settings: Settings, recipients: dict[str, Recipient], messages: Iterable[QueuedMessage], now: float
    ) -> None:
        self.settings = settings
        self.recipients = recipients
        self.now = now
        self.messages = list(messages)
        self._open = {(each.recipient, each.channel, each.lane): each for each in self.messages if each.open}
        # Dicts stand in for sets that keep their order.
        self.changed: dict[QueuedMessage, None] = {}
        self.placed: list[QueuedItem] = []
        self.moved: dict[QueuedItem, None] = {}  # to another message, or out with a skip
        self.changed_recipients: dict[str, Recipient] = {}
        self._unplanned: dict[QueuedMessage, None] = {}

    def place(self, entry: QueuedItem, recipient: str, lane: Lane) -> None:
        """Puts a new item into the open message of its lane, or into a new one."""
        self._join(entry, recipient, lane)
        self.placed.append(entry)

    def review(self, message: QueuedMessage) -> None:
        """Drops the items that should no longer go, and moves those that now belong in another lane."""
        recipient = self.recipients[message.recipient]
        leaving = []
        for entry in message.entries:
            route = route_again(entry, recipient, self.settings, self.now)
            if isinstance(route, Skip):
                entry.skip = route if route.at else Skip(route.reason, route.rule, self.now)
                leaving.append(entry)
            elif route and route != message.lane and not _keeps(message, route):
                self._join(entry, message.recipient, route)
                leaving.append(entry)
        if leaving:
            self._remove(message, leaving)
        # With only some entries in memory the old times stay, until the claim reviews them all.
        if len(message.entries) == message.count > 0:
            times = [entry.event.at for entry in message.entries]
            if (span := (min(times), max(times))) != (message.oldest, message.newest):
                message.oldest, message.newest = span
                self.changed[message] = self._unplanned[message] = None

    def plan(self, *messages: QueuedMessage) -> None:
        """Gives these messages, and all that gained or lost items, their time."""
        for message in (*messages, *self._unplanned):
            if not message.count:
                continue
            due, hold = hold_of(message, self.recipients[message.recipient], self.settings, self.now)
            if hold == "quiet_hours" and _catches_up(message):
                due = self.now  # `release` moves it, with all its items in hand
            if due <= self.now and message.due is not None:
                due = min(message.due, self.now)
            if (due, hold, "waiting") != (message.due, message.hold, message.state):
                message.due, message.hold, message.state = due, hold, "waiting"
                self.changed[message] = None
        self._unplanned.clear()

    def release(self, due: list[QueuedMessage]) -> list[QueuedMessage]:
        """Looks again at messages whose time has come. Returns those that may leave, oldest first."""
        for message in due:
            self.review(message)
        ready = []
        for message in due:
            if not message.count:
                continue
            time, hold = hold_of(message, self.recipients[message.recipient], self.settings, self.now)
            if time <= self.now:
                ready.append(message)
            elif hold == "quiet_hours" and _catches_up(message):
                for entry in message.entries:
                    self._join(entry, message.recipient, CATCH_UP)
                self._remove(message, message.entries)
            else:
                self._unplanned[message] = None
        ready = self._release_followers(ready)
        self.plan()
        return sorted(ready, key=lambda message: (message.oldest, message.id or 0))

    def hurry(self, message: QueuedMessage) -> None:
        """Ends a wait for a batch or for presence."""
        if message.hold in ("batch", "presence"):
            message.released = True
            self.changed[message] = self._unplanned[message] = None

    def seal(self, message: QueuedMessage) -> None:
        """From its first attempt on, a message gains no items."""
        self._close(message)
        self.changed[message] = None
        if message.lane.is_digest and not message.attempts:
            recipient = self.changed_recipients[message.recipient] = self.recipients[message.recipient]
            recipient.last_digests[digest_slot(message)] = self.now

    def _release_followers(self, ready: list[QueuedMessage]) -> list[QueuedMessage]:
        """One that waited for presence takes along the others that wait only for that."""
        lines = {_line(each) for each in ready if waits_for_presence(each, self.recipients[each.recipient])}
        if not lines:
            return ready
        leaving = set(ready)
        followers = [
            each
            for each in self.messages
            if each.hold == "presence" and each.count and each not in leaving and _line(each) in lines
            if window_end(each) <= self.now
        ]
        # The leader is put back with them, so that the next claim takes them all in order.
        regrouped = set(map(_line, followers))
        for message in (*followers, *(each for each in ready if _line(each) in regrouped)):
            message.released = True
            self.changed[message] = self._unplanned[message] = None
        return [each for each in ready if _line(each) not in regrouped]

    def _join(self, entry: QueuedItem, recipient: str, lane: Lane) -> None:
        at = entry.event.at
        key = (recipient, entry.channel, lane)
        merges = lane.merges
        if not merges or (message := self._open.get(key)) is None:
            message = QueuedMessage(
                None, self.now, recipient=recipient, channel=entry.channel, lane=lane, oldest=at, newest=at
            )
            self.messages.append(message)
            if merges:
                message.open, self._open[key] = True, message
        else:
            message.oldest, message.newest = min(message.oldest, at), max(message.newest, at)
        entry.message = message
        message.entries.append(entry)
        message.count += 1
        message.weight += entry.event.weight
        if message.count == lane.max_items:
            self._close(message)
        self.changed[message] = self._unplanned[message] = None

    def _remove(self, message: QueuedMessage, leaving: list[QueuedItem]) -> None:
        self.moved.update(dict.fromkeys(leaving))
        message.count -= len(leaving)
        message.weight -= sum(entry.event.weight for entry in leaving)
        message.entries = [entry for entry in message.entries if entry.message is message and not entry.skip]
        self.changed[message] = self._unplanned[message] = None
        if not message.count:
            self._close(message)
            # An earlier attempt may have reached one of several devices.
            message.state = "sent" if any(each.status == "sent" for each in message.log) else "skipped"
            message.due, message.hold, message.finished_at = None, None, self.now

    def _close(self, message: QueuedMessage) -> None:
        if message.open:
            message.open = False
            del self._open[message.recipient, message.channel, message.lane]


def _line(message: QueuedMessage) -> tuple[str, str]:
    return message.recipient, message.channel


def _catches_up(message: QueuedMessage) -> bool:
    return message.lane.catches_up and not message.attempts


def _keeps(message: QueuedMessage, lane: Lane) -> bool:
    return bool(message.attempts) or (message.lane == CATCH_UP and lane.catches_up)
