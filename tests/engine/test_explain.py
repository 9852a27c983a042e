import pytest

from tactful import NotFound
from tests.support.world import CHANNELS, DAY, HOUR, World, clock, moment


def before_and_after_fan_out(w, event, id="ada", channel="phone"):
    before = w.fate(event, id, channel).text
    w.advance()
    assert w.fate(event, id, channel).text == before
    return before


def test_a_digest_is_told_in_their_zone_with_its_company_and_its_rule(world):
    w = world('digest_at = "08:00"')
    w.set_recipient("eve", timezone="Europe/Berlin")
    w.set_preference("eve", topic="news.*", digest="daily")
    event, *_ = [w.tell(title, "eve", "news.world") for title in "ABCDE"]
    assert before_and_after_fan_out(w, event, "eve", "email") == (
        "waits until Tue 08:00 Europe/Berlin for the daily digest, with 4 others (eve's rule for news.*)"
    )
    fate = w.fate(event, "eve", "email")
    assert (fate.state, fate.reason, fate.time, fate.others) == ("waiting", "digest", moment(clock("07:00", 1)), 4)


# The keys of every topic, ada's profile, the event's fields, and what is said of it.
WAITS = {
    "batch": ("", {}, {}, "waits until 09:00:05 UTC for its batch (the default)"),
    "batch by channel": ("via.phone.batch = 60", {}, {}, 'waits until 09:01 UTC for its batch (topics."*".via.phone)'),
    "presence": ("presence = true", {}, {}, 'waits until 09:02 UTC while they may see it in the app (topics."*")'),
    "quiet_hours": (
        "",
        {"quiet_hours": "08:00-10:00"},
        {},
        "waits until 10:00 UTC for the end of quiet hours (ada's quiet hours, 08:00-10:00)",
    ),
    "quiet_hours as a pause": (
        "",
        {"quiet_until": moment(8 * DAY)},
        {},
        "waits until Tue 12 Jan 2027 09:00 UTC for the end of quiet hours (ada's pause)",
    ),
    "scheduled": ("batch = 0", {}, {"send_at": moment(HOUR)}, "waits until 10:00 UTC as scheduled"),
    "scheduled and batched": (
        "",
        {},
        {"send_at": moment(DAY)},
        "is scheduled for Tue 09:00 UTC, then waits until Tue 09:00:05 UTC for its batch (the default)",
    ),
    "expired": ("expires = 3", {}, {}, 'will be skipped, expires at 09:00:03 UTC (topics."*")'),
}


@pytest.mark.parametrize("case", WAITS)
def test_each_wait_is_named(case):
    keys, profile, fields, expected = WAITS[case]
    with World(f'[topics."*"]\n{keys}') as w:
        w.set_presence("ada", "online")
        w.set_recipient("ada", **profile)
        event = w.tell("A", **fields)
        assert before_and_after_fan_out(w, event) == expected
        assert w.fate(event).reason == case.split()[0]


def test_each_ending_is_named(world):
    w = world('[topics."*"]\nvia.email.batch = "15m"\nvia.sound.enabled = false')
    w.set_presence("eve", "online")
    w.set_preference("bob", thread="t", mentions_only=True)
    event = w.tell("A", ["ada", "bob", "eve", "zed"], thread="t", key="k", actor="zed")
    assert w.fate(event, channel="inbox").text == "shown at 09:00 UTC"
    w.at(2).cancel("news", "k", to="ada")
    w.at(60).mark("eve", "read")
    lines = str(w.explain(event)).splitlines()
    assert len(lines) == 20
    assert set(lines) > {
        "ada inbox: skipped, cancelled at 09:00:02 UTC",
        "ada desktop: skipped, recipient offline",
        "ada phone: skipped, cancelled at 09:00:02 UTC",
        "ada email: skipped, no address",
        "bob phone: skipped, only mentions are wanted (bob's rule for thread t)",
        "eve inbox: shown at 09:00 UTC",
        "eve desktop: shown at 09:00 UTC",
        'eve sound: skipped, turned off (topics."*".via.sound)',
        "eve phone: sent at 09:00:05 UTC",
        "eve email: skipped, read at 09:01 UTC",
        "zed phone: skipped, they did this themselves",
    }


def test_an_item_that_drops_out_just_as_its_message_leaves_is_not_called_sent(world):
    w = world()
    event = w.tell("A", key="a")
    w.tell("B")
    w.at(1).mark("ada", "read", key="a")
    w.flush()
    assert (w.got(), w.fate(event).text) == ([(1, "B")], "skipped, read at 09:00:01 UTC")


def test_a_rate_is_named_as_what_a_due_message_waits_behind(world):
    w = world(channels=CHANNELS.replace('"ntfy"', '"ntfy"\nrate = "1/m"'), batch=0)
    _, second = w.tell("A"), w.tell("B")
    assert w.at(1).fate(second).text.endswith("(channels.phone sends at most 1 in 60 s)")


def test_attempts_and_the_last_reply_are_shown_without_a_secret_address(world):
    w = world(channels=CHANNELS.replace('"ntfy"', '"ntfy"\nretry = ["1h"]'), batch=0)
    w.set_recipient("ada", addresses={"phone": "a-topic-that-is-a-password"})
    w.outage("phone", moment(DAY))
    event = w.tell("A")
    waiting = w.at(1).fate(event)
    assert waiting.text.endswith("to be retried; last attempt: simulated outage")
    w.settle()
    failed = w.fate(event)
    assert (failed.state, [each.time for each in failed.attempts]) == ("failed", [moment(0), waiting.time])
    assert "a-topic" not in repr(failed) + repr(w.messages())


@pytest.mark.parametrize("fanned_out", [False, True])
def test_a_large_audience_is_paged(world, fanned_out):
    w = world()
    ids = [f"p{number:02}" for number in range(25)]
    w.set_group("some", add=ids[::2])
    event = w.tell("A", ["group:some", *ids[1::2], ids[0]])
    if fanned_out:
        w.advance()
    pages = [w.explain(event, limit=10)]
    while pages[-1].cursor:
        pages.append(w.explain(event, limit=10, cursor=pages[-1].cursor))
    assert [fate.recipient for page in pages for fate in page.fates if fate.channel == "inbox"] == ids
    assert (len(pages), w.explain(event, to="ada").fates) == (3, [])


def test_an_unknown_event_is_not_found(world):
    with pytest.raises(NotFound, match="no event has the id 'evt_1'"):
        world().explain("evt_1")


def test_a_huge_batch_is_followed_into_the_catch_up():
    with World('[topics."*"]\nbatch_max_items = 5000') as w:
        w.set_recipient("ada", quiet_hours="08:00-10:00")
        receipts = w.notify_many([{"topic": "news", "to": "ada"}] * 1001)
        fate = w.at(1).fate(receipts[-1].id)
        assert (fate.time, fate.others) == (moment(HOUR), 1000)


def test_waiting_lists_their_messages_soonest_first(world):
    w = world('[topics.report]\ndigest = "daily"')
    w.tell("report", topic="report")
    w.tell("later", send_at=moment(HOUR))
    w.at(1).tell("A")
    w.tell("B")
    assert [(each.hold, each.titles, each.time) for each in w.waiting("ada")] == [
        ("batch", ["A", "B"], moment(6)),
        ("scheduled", ["later"], moment(HOUR + 5)),
        ("digest", ["report"], moment(15 * HOUR)),
    ]
    assert w.waiting("ada")[2].text == "waits until Tue 00:00 UTC for the daily digest"
    w.settle()
    assert w.waiting("ada") == w.waiting("stranger") == []


def test_the_message_log_is_filtered_and_paged(world):
    w = world(batch=0)
    w.outage("email", moment(60))
    event = w.tell("A", ["ada", "eve"])
    w.advance()
    [waiting] = w.messages(state="waiting").items
    assert (waiting.channel, waiting.hold, waiting.title, waiting.event) == ("email", "retry", "A", event)
    assert [each.state for each in w.messages(recipient="eve", channel="phone").items] == ["sent"]
    first = w.messages(limit=2)
    assert first.items + w.messages(cursor=first.cursor).items == w.messages().items
