import pytest

from tests.support.world import moment

# Changes of presence by second, around one notification at second 200, and when it leaves.
HISTORIES = {
    "offline by default": ({}, 205),
    "online": ({0: "online"}, 320),
    "busy": ({0: "busy"}, 320),
    "away a while": ({150: "away"}, 270),
    "away long ago": ({0: "away"}, 205),
    "away again": ({100: "away", 190: "away"}, 220),
    "away anew": ({100: "away", 110: "online", 190: "away"}, 310),
    "away afterwards": ({0: "online", 250: "away"}, 320),
    "back from away": ({150: "away", 260: "online"}, 320),
    "leaves": ({0: "online", 230: "offline"}, 230),
    "leaves within the window": ({0: "online", 201: "offline"}, 205),
    "arrives within the window": ({203: "online"}, 320),
}


@pytest.mark.parametrize(("changes", "expected"), HISTORIES.values(), ids=HISTORIES)
def test_a_message_waits_while_they_may_see_it(world, changes, expected):
    w = world(presence=True)
    for second in sorted([*changes, 200]):
        if second in changes:
            w.at(second).set_presence("ada", changes[second])
        else:
            w.at(second).tell("A")
    assert w.got() == [(expected, "A")]


def test_the_later_of_presence_and_the_window_counts(world):
    w = world('[topics."*"]\npresence = "30s"\nvia.email.batch = "10m"')
    w.set_presence("eve", "online")
    w.tell("A", "eve")
    w.at(29).tell("B", "eve")
    assert (w.got("eve"), w.got("eve", "email")) == ([(30, "A B")], [(600, "A B")])


def test_only_those_follow_that_wait_for_presence_alone_on_that_channel(world):
    w = world("""[topics]
        first = { presence = 60, channels = ["phone"] }
        patient.presence = "1h"
        batched = { presence = 300, batch = 100 }
        unwatched.batch = 200""")
    w.set_presence("eve", "online")
    for topic in ("patient", "first", "batched", "unwatched"):
        w.tell(topic, "eve", topic)
    assert w.got("eve") == [(60, "patient"), (60, "first"), (200, "unwatched"), (300, "batched")]
    assert w.got("eve", "email") == [(200, "unwatched"), (300, "patient"), (300, "batched")]


def test_nothing_follows_a_message_that_was_read_or_never_waited(world):
    w = world("[topics.plain]\npresence = false", presence=True, batch=0)
    w.set_presence("ada", "online")
    w.tell("read", key="r")
    w.tell("expired", expires_at=moment(100))
    w.at(50).tell("B")
    w.at(60).tell("plain", topic="plain")
    w.tell("fire", severity="critical")
    w.at(70).mark("ada", "read", key="r")
    assert w.got() == [(60, "fire"), (60, "plain"), (170, "B")]


def test_going_offline_in_quiet_hours_releases_into_the_catch_up(world):
    w = world(presence=True, batch=0)
    w.set_presence("ada", "online")
    w.set_recipient("ada", quiet_until=moment(60))
    w.tell("A")
    w.at(5).tell("B")
    w.at(10).set_presence("ada", "offline")
    assert w.got() == [(60, "A B")]


@pytest.mark.parametrize(
    ("status", "quiet", "reason"),
    [
        ("online", None, None),
        ("away", None, None),
        ("busy", None, "busy"),
        ("offline", None, "offline"),
        ("online", "08:00-10:00", "quiet_hours"),
    ],
)
def test_built_in_channels_are_never_held_but_pop_ups_may_be_skipped(world, status, quiet, reason):
    w = world(presence=True, digest="daily")
    w.set_presence("ada", status)
    w.set_recipient("ada", quiet_hours=quiet)
    event = w.tell("A")
    w.advance()
    assert w.titles() == ["A"]
    for channel in ("desktop", "sound"):
        fate = w.fate(event, channel=channel)
        assert (fate.state, fate.reason) == ("skipped" if reason else "sent", reason)
