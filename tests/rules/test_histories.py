"""Random histories on the real engine, checked against what must hold whatever happens."""

import random
from collections import Counter
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.world import ADDRESSES, CHANNELS, DAY, HOUR, moment, seconds

TOPICS = """[topics]
    instant.batch = 0
    "chat.*" = { presence = true, group_by = "thread", via.email.batch = "15m" }
    "chat.direct" = { batch = 0, presence = 300 }
    sliding = { batch = 60, batch_max_wait = 200, batch_max_items = 3 }
    perishable = { batch = "10m", expires = "20m" }
    report.digest = "weekly"
    reset = { mandatory = true, channels = ["phone", "email"] }"""
NAMES = ["news", "instant", "chat.room", "chat.room", "chat.direct", "sliding", "perishable", "report", "reset"]
ZONES = ["UTC", "America/St_Johns", "Asia/Kathmandu", "Pacific/Kiritimati"]
PAUSES = [0, 0, 0, 0, 1, 1, 3, 3, 5, 20, 60, 115, 900, 5 * HOUR, DAY]
PEOPLE = ["ada", "eve"]


class History:
    """Takes random steps, and keeps its own account of them."""

    def __init__(self, world, seed, outages):
        self.w, self.random, self.outages = world, random.Random(seed), outages
        self.events = {}  # by title, which is also the key
        self.withdrawn = {}  # for a recipient and title: how many messages had left when it was read or cancelled
        self.profiles = {id: {"timezone": "UTC"} for id in PEOPLE}
        self.profile_at_send = []

    def run(self, steps):
        moves = [self.notify] * 7 + [self.read, self.cancel, self.prefer, self.describe, self.describe, self.flush]
        moves += [self.appear] * 2 + [self.break_channel] * self.outages
        for _ in range(steps):
            if pause := self.random.choice(PAUSES):
                self.note(self.w.advance(pause))
            self.random.choice(moves)(self.random.choice(PEOPLE), self.random.choice)

    def note(self, messages):
        self.profile_at_send += [dict(self.profiles[each.recipient]) for each in messages]

    def soon(self):
        return self.w.now + timedelta(seconds=self.random.choice([3, 100, HOUR, DAY]))

    def notify(self, id, pick):
        title = f"e{len(self.events)}"
        extra = pick([{}] * 6 + [{"severity": "critical"}, {"send_at": self.soon()}, {"expires_at": self.soon()}])
        fields = {"to": pick([[id], PEOPLE]), "topic": pick(NAMES), "thread": pick("ab"), **extra}
        event = self.w.tell(title, key=title, mentions=pick([[], [id]]), **fields)
        self.events[title] = fields | {"id": event, "at": extra.get("send_at", self.w.now)}

    def read(self, id, pick):
        thread = pick(["a", "b", None])
        self.w.mark(id, "read", thread=thread)
        for title, event in self.events.items():
            if thread in (None, event["thread"]) and event["at"] <= self.w.now and event["topic"] != "reset":
                self.withdrawn.setdefault((id, title), len(self.w.sent))

    def cancel(self, id, pick):
        for title in list(self.events)[-pick([1, 2, 4]) :][:1]:
            to = pick([None, [id]])
            self.w.cancel(self.events[title]["topic"], title, to=to)
            for each in to or PEOPLE:
                self.withdrawn.setdefault((each, title), len(self.w.sent))

    def prefer(self, id, pick):
        scope = pick([{}, {"topic": "chat.*"}, {"topic": "news"}, {"thread": "a"}])
        field = pick(["digest", "digest", "enabled", "mentions_only"])
        value = pick(["off", "daily", "weekly", None] if field == "digest" else [True, False, None])
        self.w.set_preference(id, channel=pick([None, "phone", "email"]), **scope, **{field: value})

    def describe(self, id, pick):
        field, value = pick(
            [
                ("timezone", pick(ZONES)),
                ("quiet_hours", pick(["22:00-08:00", "08:00-20:00", "12:30-11:00", None])),
                ("quiet_until", pick([self.soon(), None])),
                ("digest_at", pick(["00:00", "09:30", "18:00"])),
            ]
        )
        self.w.set_recipient(id, **{field: value})
        self.profiles[id][field] = value

    def appear(self, id, pick):
        self.w.set_presence(id, pick(["online", "online", "busy", "away", "offline"]))

    def flush(self, id, pick):
        self.w.flush(pick([None, id]))

    def break_channel(self, id, pick):
        self.w.outage(pick(["phone", "email"]), self.w.now + timedelta(seconds=pick([10, 200, 1000])))

    def fates(self):
        return {
            (title, fate.recipient, fate.channel): fate
            for title, event in self.events.items()
            for fate in self.w.explain(event["id"]).fates
            if fate.channel in ("phone", "email")
        }


def is_quiet(profile, time):
    if profile.get("quiet_until") and time < profile["quiet_until"]:
        return True
    if not profile.get("quiet_hours"):
        return False
    start, end = profile["quiet_hours"].split("-")
    wall = f"{time.astimezone(ZoneInfo(profile['timezone'])):%H:%M}"
    return start <= wall < end if start < end else not end <= wall < start


def check_endings(history):
    """Each notification ends in exactly one message or one named skip per channel."""
    sent = history.w.sent
    carried = Counter((item.title, each.recipient, each.channel) for each in sent for item in each.items)
    fates = history.fates()
    owed = {(title, id, c) for title, event in history.events.items() for id in event["to"] for c in ADDRESSES["eve"]}
    assert set(fates) == owed >= set(carried)
    for place, fate in fates.items():
        assert (fate.state, bool(fate.reason), carried[place]) in [("sent", False, 1), ("skipped", True, 0)], place
    assert len({each.id for each in sent}) == len(sent)


def check_messages(history):
    digests = Counter()
    for position, (message, profile) in enumerate(zip(history.w.sent, history.profile_at_send, strict=True)):
        events = [history.events[item.title] for item in message.items]
        assert events
        for item, event in zip(message.items, events, strict=True):
            assert position < history.withdrawn.get((message.recipient, item.title), position + 1)
            assert event["at"] <= message.time < event.get("expires_at", moment(999 * DAY))
        if any(event["topic"] == "reset" or "severity" in event for event in events):
            assert len(events) == 1
            assert history.outages or message.time == events[0]["at"]
        elif "digest" in message.title:
            digests[message.recipient, message.channel, message.title.split()[0], message.time] += 1
        else:
            assert not is_quiet(profile, message.time), (message, profile)
    assert history.outages or set(digests.values()) <= {1}


@pytest.mark.parametrize("seed", range(8))
def test_whatever_happens_each_notification_ends_once_and_tactfully(world, seed):
    history = History(world(TOPICS, CHANNELS), seed, outages=seed % 2)
    history.run(80)
    history.note(history.w.settle())
    assert history.w.sent
    check_endings(history)
    check_messages(history)


@pytest.mark.parametrize("seed", range(100, 112))
def test_explain_and_waiting_foretell_what_then_happens(world, seed):
    history = History(w := world(TOPICS), seed, outages=False)
    history.run(30)
    for _ in range(6):  # so that much is waiting, some of it not yet fanned out
        history.notify(history.random.choice(PEOPLE), history.random.choice)
    foretold = {place: fate for place, fate in history.fates().items() if fate.state == "waiting"}
    listed = sorted((id, each.channel, each.time, each.count) for id in PEOPLE for each in w.waiting(id))
    sent = w.settle()
    assert listed == sorted((each.recipient, each.channel, each.time, len(each.items)) for each in sent)
    left_at = {(item.title, each.recipient, each.channel): seconds(each.time) for each in sent for item in each.items}
    assert {place: seconds(fate.time) for place, fate in foretold.items() if not fate.will_skip} == left_at
    ended = history.fates()
    assert all(ended[place].state == "skipped" for place, fate in foretold.items() if fate.will_skip)
    assert foretold
