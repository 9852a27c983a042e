from datetime import datetime
from functools import reduce
from itertools import count, repeat
from pathlib import Path

import pytest

from tactful import InvalidInput
from tactful.model.calls import parse_call
from tests.support.world import World

MIB = 2**20


def nested(levels):
    return reduce(lambda inner, _: {"a": inner}, range(levels), 1)


def files(*sizes):
    return [{"filename": "a.bin", "content": bytes(size)} for size in sizes]


def circular():
    data = {}
    data["self"] = data
    return data


@pytest.fixture(scope="module")
def w():
    with World() as shared:
        yield shared


EVENTS = [
    ({"titel": "A"}, "titel: unknown key; did you mean 'title'"),
    ({"remarks": "A"}, "remarks: unknown key; the valid ones, nearest first, are thread, "),
    ({"to": ["ada", " bob"]}, "to: entry 2 ' bob' has a space before or after"),
    ({"to": "group: team"}, "to: ' team' has a space before or after"),
    ({"topic": ""}, "topic: is empty"),
    ({"topic": "chat.*"}, "topic: 'chat.*' is a pattern"),
    ({"to": None}, "to: should be text"),
    ({"to": ["ada", True]}, "to: entry 2 should be text"),
    ({"to": "group:"}, "to: 'group:' lacks the group's name"),
    ({"to": "a\x00b"}, "to: 'a\\x00b' has a control character"),
    ({"to": count()}, "to: has more than 100,000 ids"),
    ({"key": "k" * 256}, "key: is longer than 255"),
    ({"key": 1.5}, "key: should be text"),
    ({"title": 5}, "title: should be text"),
    ({"title": "\ud800"}, "title: "),
    ({"severity": "high"}, "severity: should be 'info', 'warning' or 'critical'"),
    ({"send_at": datetime.fromisoformat("2027-01-04T09:00")}, "send_at: 2027-01-04T09:00:00 has no offset"),
    ({"send_at": "2027-01-05"}, "send_at: 2027-01-05T00:00:00 has no offset"),
    ({"send_at": "20270105"}, "send_at: '20270105' is not a time"),
    ({"expires_at": 3600}, "expires_at: 3600 is not a time"),
    ({"expires_at": "9999-12-31T23:59:59-12:00"}, "expires_at: should be between"),
    ({"reply_to": "ada"}, "reply_to: 'ada' is not an email address"),
    ({"actions": "Open"}, "actions: should be a list"),
    ({"actions": [{"label": "Open", "link": "/"}] * 4}, "actions: has more than 3 entries"),
    ({"actions": [{"label": "Open", "link": ""}]}, "actions[0].link: is empty"),
    ({"actions": [{"label": "Open", "link": "/" * 100_000}]}, "actions[0].link: is longer than"),
    ({"data": [1]}, "data: should be an object"),
    ({"data": {"a": object()}}, "data: cannot be stored as JSON"),
    ({"data": {"a": 10**5000}}, "data: cannot be stored as JSON"),
    ({"data": {"a": "\ud800"}}, "data: has a broken character"),
    ({"data": nested(33)}, "data: is nested more than 32"),
    ({"data": nested(100_000)}, "data: is nested more than 32"),
    ({"data": circular()}, "data: is nested more than 32"),
    ({"body": "é" * 128 * 1024}, "body: makes the content larger than 256 KiB"),
    ({"body": "x" * 100_000, "data": {"a": "x" * 200_000}}, "data: makes the content larger"),
    ({"attachments": files(5 * MIB, 5 * MIB + 1)}, "attachments: are larger than 10 MiB"),
    ({"attachments": [{"filename": "a", "content": Path("a.pdf")}]}, "attachments[0].content: should be"),
    ({"attachments": [{"filename": "a", "content": "bills/a.pdf"}]}, "attachments[0].content: should be bytes"),
    ({"addresses": {"emial": "a@example.com"}}, "addresses.emial: no channel is named 'emial'; did you mean 'email'"),
    ({"addresses": {"email": "a@example.com"}, "to": "group:g"}, "addresses: can be given only for an event with one"),
]
OTHER_CALLS = [
    ("set_recipient", {"timezone": "Europe/Berln"}, "timezone: 'Europe/Berln' is not a known time zone; did you mean"),
    ("set_recipient", {"addresses": {"email": "ada"}}, "addresses.email: 'ada' is not an email address"),
    ("set_recipient", {"addresses": {"inbox": "x"}}, "addresses.inbox: inbox is built in"),
    ("set_recipient", {"addresses": {"phone": list(range(101))}}, "addresses.phone: has more than 100"),
    ("set_recipient", {"id": "group:a"}, "id: 'group:a' names a group"),
    ("set_recipient", {"name": "\ud800"}, "name: "),
    ("set_recipient", {"id": "ada "}, "id: 'ada ' has a space before or after"),
    ("set_recipient", {"groups": ["team "]}, "groups: entry 1 'team ' has a space before or after"),
    ("set_recipient", {"digest_day": "s"}, "digest_day: 's' is not a day"),
    ("add_address", {"channel": "email", "address": None}, "address: should be an email address"),
    ("set_preference", {"topic": "a", "thread": "b"}, "give topic or thread, not both"),
    ("set_preference", {"topic": "chat*"}, "topic: 'chat*' is not a pattern"),
    ("set_preference", {"channel": "sms", "enabled": False}, "channel: no channel is named 'sms'"),
    ("set_preference", {"digest": "monthly"}, "digest: should be 'off', 'hourly', 'daily', 'weekdays' or 'weekly'"),
    ("set_presence", {"status": "idle"}, "status: should be"),
    ("mark", {"state": "read", "thred": "t"}, "thred: unknown key; did you mean 'thread'"),
    ("inbox", {"limit": 1001}, "limit: should be less than or equal to 1000"),
    ("inbox", {"cursor": "next"}, "cursor: 'next' is not a cursor; pass one back as it came"),
    ("inbox", {"limit": "many"}, "limit: should be a whole number"),
    ("inbox", {"unread": "maybe"}, "unread: should be true or false"),
]


@pytest.mark.parametrize(("fields", "expected"), EVENTS, ids=[expected for _, expected in EVENTS])
def test_a_bad_event_is_refused_by_field_and_stores_nothing(w, fields, expected):
    good = {"topic": "news", "to": "ada"}
    with pytest.raises(InvalidInput) as alone:
        w.notify(**good | fields)
    with pytest.raises(InvalidInput) as among_others:
        w.notify_many([good, good | fields])
    assert str(alone.value).startswith(expected)
    assert str(among_others.value).startswith(f"entry 2: {expected}")
    assert w.titles() == []


@pytest.mark.parametrize(("call", "fields", "expected"), OTHER_CALLS, ids=[each[2] for each in OTHER_CALLS])
def test_any_other_bad_call_is_refused_by_field_and_changes_nothing(w, call, fields, expected):
    before = w.get_recipient("ada")
    also = {"locale": "fr"} if call == "set_recipient" else {}
    with pytest.raises(InvalidInput) as refused:
        getattr(w, call)(**{"id": "ada"} | also | fields)
    assert str(refused.value).startswith(expected)
    assert (w.get_recipient("ada"), w.get_preferences("ada")) == (before, [])


def test_an_endless_run_of_events_is_refused(w):
    with pytest.raises(InvalidInput, match="events: has more than 10,000"):
        w.notify_many(repeat({"topic": "news", "to": "ada"}))
    assert w.titles() == []


def test_input_at_each_limit_and_odd_text_arrive_whole(world):
    w = world()
    odd = 'O\'Brien "%s" ? \\ 😀'
    w.set_recipient(odd, addresses={"email": "a@example.com"})
    fields = {"body": "\x00" + "x" * 255 * 1024, "data": nested(32), "key": "😀" * 255, "thread": odd}
    w.tell(odd, odd, "😀" * 255, attachments=files(10 * MIB), **fields)
    [message] = w.settle()
    assert {name: getattr(message.items[0], name) for name in fields} == fields
    assert (message.recipient, len(message.attachments[0].content)) == (odd, 10 * MIB)


def test_the_most_events_and_ids_of_one_call_are_accepted():
    with World() as w:
        assert len({each.id for each in w.notify_many([{"topic": "news", "to": "ada"}] * 10_000)}) == 10_000
        w.tell("everyone", range(100_000))
        assert w.titles(99_999) == ["everyone"]


def test_a_flood_of_unknown_keys_is_refused_as_a_whole():
    with World() as app, pytest.raises(InvalidInput, match="has more than 1,000 fields"):
        app.notify_many([{f"key{number}": 1 for number in range(1001)}])


def test_calls_with_attachments_are_read_one_at_a_time():
    read, ahead = [], []

    class Calls:
        def __iter__(self):
            for number in range(10):
                read.append(number)
                yield parse_call({"topic": "news", "to": "ada", "attachments": files(10)})

    with World() as app:
        app.perform_all(Calls(), lambda position, _: ahead.append(read[-1] - position))
    assert ahead == [0] * 10
