import pytest

from tests.support.world import World, moment

OFF, ON = {"enabled": False}, {"enabled": True}
BOTH, PHONE, NEITHER = {"phone", "email"}, {"phone"}, set()
RESET = '[topics."account.reset"]\nmandatory = true\nchannels = ["email"]\n'

# The operator's [topics], eve's rules, and where chat.room.message in thread "ops" then reaches her.
LOOKUPS = {
    "no rules": ("", [], BOTH),
    "her rule beats the operator's": ('"chat.*".enabled = false', [{"topic": "chat.*", **ON}], BOTH),
    "but not a wider one": ('"chat.*".enabled = false', [ON], NEITHER),
    "nor a wider one for the channel": ('"chat.*".via.email.enabled = false', [{"channel": "email", **ON}], {"phone"}),
    "a thread's rule is specific enough": ('"chat.room.message".enabled = false', [{"thread": "ops", **ON}], BOTH),
    "a deeper pattern wins": ("", [{"topic": "chat.*", **OFF}, {"topic": "chat.room.*", **ON}], BOTH),
    "an exact name wins": ("", [{"topic": "chat.room.message", **OFF}, {"topic": "chat.room.*", **ON}], NEITHER),
    "a name is no prefix": ("", [{"topic": "chat", **OFF}, {"topic": "cha.*", **OFF}], BOTH),
    "a pattern is only below": ("", [{"topic": "chat.room.message.*", **OFF}], BOTH),
    "a thread beats a topic": ("", [{"topic": "chat.room.message", **OFF}, {"thread": "ops", **ON}], BOTH),
    "another thread is ignored": ("", [{"thread": "dev", **OFF}], BOTH),
    "following keeps no-email": ("", [{"channel": "email", **OFF}, {"thread": "ops", **ON}], PHONE),
    "following keeps opt-in": ('"*".via.email.enabled = false', [{"thread": "ops", **ON}], PHONE),
    "following by email": ("", [{"channel": "email", **OFF}, {"thread": "ops", "channel": "email", **ON}], BOTH),
    "email on unmutes nothing": ("", [OFF, {"thread": "ops", "channel": "email", **ON}], NEITHER),
    "via unmutes nothing": ('"*".enabled = false\n"chat.*".via.email.enabled = true', [], NEITHER),
    "a topic keeps opt-in": ('"*".via.email.enabled = false\n"chat.*".enabled = true', [], PHONE),
    "a deeper via wins": ('"*".via.email.enabled = false\n"chat.*".via.email.enabled = true', [], BOTH),
    "fields are apart": ("", [OFF, {"thread": "ops", "mentions_only": False}], NEITHER),
    "a channel's rule is first": ("", [{"mentions_only": True}, {"channel": "phone", "mentions_only": False}], PHONE),
    "but after a deeper one": (
        "",
        [{"topic": "chat.*", "mentions_only": True}, {"channel": "phone", "mentions_only": False}],
        NEITHER,
    ),
    "null clears a field": (
        '"*".via.email.enabled = false',
        [{"channel": "email", **ON}] * 2 + [{"channel": "email", "enabled": None}],
        PHONE,
    ),
    "no rule adds a channel": ('"*".channels = ["phone"]', [{"channel": "email", **ON}], PHONE),
}


@pytest.mark.parametrize(("topics", "rules", "expected"), LOOKUPS.values(), ids=LOOKUPS)
def test_the_first_rule_that_sets_a_field_wins(topics, rules, expected):
    with World(f"[topics]\n{topics}") as w:
        for rule in rules:
            w.set_preference("eve", **rule)
        w.tell("A", "eve", "chat.room.message", thread="ops")
        assert {each.channel for each in w.settle()} == expected


def test_mentions_only_needs_their_id_or_everyone_and_mentions_add_nobody(world):
    w = world(mentions_only=True)
    w.tell("plain")
    w.tell("other", mentions=["bob"])
    w.tell("named", mentions="ada")
    w.tell("all", mentions=["@all"])
    assert (w.got(), w.got("bob")) == ([(5, "named all")], [])
    assert w.titles() == ["all", "named"]


def test_critical_respects_mutes_mentions_and_addresses_but_no_wait(world):
    w = world(digest="weekly", presence=True)
    w.set_presence("ada", "online")
    w.set_recipient("ada", quiet_hours="08:00-20:00")
    w.set_preference("bob", enabled=False)
    w.set_preference("eve", mentions_only=True)
    w.tell("one", severity="critical")
    fire = w.tell("two", ["ada", "bob", "eve", "zed"], severity="critical")
    assert w.got() == [(0, "one"), (0, "two")]
    assert [w.fate(fire, id).reason for id in ("bob", "eve", "zed")] == ["muted", "not_mentioned", "no_address"]
    assert len(w.sent) == 2


def test_mandatory_needs_only_an_address(world):
    w = world(RESET, copy_to=["bob"], enabled=False, digest="daily", presence=True)
    w.set_presence("eve", "online")
    w.set_recipient("eve", quiet_until=moment(999))
    w.set_preference("eve", channel="email", enabled=False, mentions_only=True)
    reset = w.tell("Reset", ["eve", "ada"], "account.reset", actor="eve")
    w.mark("eve", "read")
    assert w.got("eve", "email") == [(0, "Reset")]
    assert [(each.recipient, each.reason) for each in w.explain(reset).fates] == [("ada", "no_address"), ("eve", None)]


def test_mandatory_still_keeps_its_time_expires_and_can_be_cancelled(world):
    w = world(RESET + "expires = 60")
    w.outage("email", moment(100))
    w.tell("stale", "eve", "account.reset")
    w.tell("later", "eve", "account.reset", send_at=moment(500))
    w.tell("withdrawn", "eve", "account.reset", send_at=moment(500), key="w")
    w.at(200).cancel("account.reset", "w")
    assert w.got("eve", "email") == [(500, "later")]


def test_each_person_counts_once_and_the_actor_not_at_all(world):
    w = world(copy_to=["group:admins"])
    w.set_group("admins", add=["bob", "eve"])
    w.set_group("team", add=["ada", "bob"])
    w.tell("A", ["ada", "group:team", "ada", "group:nobody"], actor="eve")
    assert (w.got(), w.got("bob"), w.got("eve"), w.titles("eve")) == ([(5, "A")], [(5, "A")], [], [])


def test_a_mute_drops_what_waits_for_good(world):
    w = world(batch=100)
    w.tell("A", "eve", thread="ops")
    w.tell("B", "eve")
    w.at(10).set_preference("eve", thread="ops", channel="email", enabled=False)
    w.at(20).set_preference("eve", thread="ops", channel="email", enabled=True)
    assert (w.got("eve"), w.got("eve", "email")) == ([(100, "A B")], [(100, "B")])


def test_turning_to_mentions_only_drops_what_waits_without_one(world):
    w = world()
    w.tell("A")
    w.at(1).tell("B", mentions=["ada"])
    w.at(2).set_preference("ada", mentions_only=True)
    assert w.got() == [(6, "B")]


def test_an_unknown_id_gets_what_needs_no_address(world):
    w = world('[channels.hook]\ntype = "webhook"\nurl = "https://example.com/hook"')
    w.tell("A", "stranger")
    assert [each.channel for each in w.settle()] == ["hook"]
    assert (w.titles("stranger"), w.get_recipient("stranger")) == (["A"], None)


def test_rules_are_listed_changed_by_field_and_gone_when_empty(world):
    w = world()
    w.set_preference("ada", enabled=False)
    w.set_preference("ada", topic="*", digest="Daily")
    w.set_preference("ada", thread=7, channel="phone", mentions_only=True)
    rules = [(r.topic, r.thread, r.channel, r.enabled, r.mentions_only, r.digest) for r in w.get_preferences("ada")]
    assert rules == [("*", None, None, False, None, "daily"), (None, "7", "phone", None, True, None)]
    w.set_preference("ada", enabled=None, digest=None)
    w.set_preference("ada", thread=7, channel="phone", mentions_only=None)
    assert w.get_preferences("ada") == []
