from datetime import UTC, date, datetime

import pytest

from tactful import InvalidInput, Tactful
from tests.support.world import CHANNELS, clock, moment


def poll(w, *items, feed="bills", **fields):
    """Each item is a position, or a position and a key. Returns the titles announced."""
    pairs = [each if isinstance(each, tuple) else (each, None) for each in items]
    listed = [{"position": position, "key": key, "title": key or str(position)} for position, key in pairs]
    result = w.notify_new(feed, listed, **{"to": "ada", **fields})
    assert result.error is None
    return [w.explain(id).title for id in result.announced]


def test_the_first_call_is_silent_and_later_ones_announce_oldest_first_unbatched(world):
    w = world(batch="1h")
    assert poll(w, 8, 9) == []
    assert poll(w.at(60), 100, 9, "10", 3) == ["10", "100"]
    assert poll(w, 100, 50) == poll(w) == poll(w, 99) == []
    assert w.got() == [(60, "10"), (60, "100")]


def test_keys_tell_items_at_the_watermark_apart(world):
    w = world()
    poll(w, (1, "a"))
    assert poll(w, (1, "a"), (1, "b"), (1, "b"), 1) == ["b"]
    assert poll(w, (1, "c")) == ["c"]
    assert poll(w, (1, "a"), (1, "b"), (1, "c"), (0, "d")) == []
    assert poll(w, (1, "e"), (2, "a")) == ["e", "a"]
    assert poll(w, (2, "a"), (2, "b")) == ["b"]
    assert [title for _, title in w.got()] == ["b", "c", "e", "a", "b"]


def test_dates_and_times_compare_as_instants(world):
    w = world()
    poll(w, "2027-03-01T12:00:00+02:00")
    assert poll(w, "2027-03-01T13:00:00+05:00", date(2027, 3, 1), datetime(2027, 3, 1, 10, tzinfo=UTC)) == []
    assert poll(w, "2027-03-02", "2027-03-01T09:00:00-05:00") == ["2027-03-01T09:00:00-05:00", "2027-03-02"]


def test_large_numbers_keep_every_digit(world):
    w = world()
    poll(w, 2**63)
    assert poll(w, 2**63, 2**63 + 1) == [str(2**63 + 1)]


def test_after_only_empty_calls_the_newest_alone_is_announced(world):
    w = world()
    assert poll(w) == poll(w) == []
    assert poll(w, 1, 3, 2) == ["3"]
    assert poll(w, 1, 2, 3) == []


def test_a_manual_call_sets_the_first_watermark_and_moves_no_later_one(world):
    w = world()
    assert poll(w, 1, manual=True) == poll(w, 2, manual=True) == []
    assert poll(w, 1, 2) == ["2"]


def test_topic_and_audience_default_to_the_feed_and_its_owner(world):
    w = world(channels=CHANNELS.replace('"ntfy"', '"ntfy"\nto = "ops"'))
    for feed, fields in ("gas", {}), ("power", {"topic": "bills"}):
        w.notify_new(feed, [{"position": 5}], **fields)
        w.notify_new(feed, [{"position": 6}], **fields)
    assert w.got("owner") == [(0, "gas"), (0, "bills")]


def test_digests_and_quiet_hours_apply(world):
    w = world()
    w.set_preference("ada", digest="daily")
    w.set_recipient("bob", quiet_until=moment(600))
    poll(w, 1)
    poll(w, 2, 3, to=["ada", "bob"])
    assert (w.got(), w.got("bob")) == ([(clock("00:00", 1), "2 3")], [(600, "2 3")])


@pytest.mark.parametrize(
    ("item", "field"),
    [({"position": "2027-01-01"}, "position"), ({"position": 3, "body": "x" * 300_000}, "body"), ({}, "position")],
)
def test_a_bad_item_is_named_and_moves_nothing(world, item, field):
    w = world()
    poll(w, 1)
    with pytest.raises(InvalidInput) as refused:
        w.notify_new("bills", [{"position": 2}, item], to="ada")
    assert refused.value.field == f"items[1].{field}"
    assert poll(w, 2) == ["2"]


def test_trouble_with_storage_is_in_the_result(tmp_path):
    (tmp_path / "junk.db").write_text("not a database, and long enough to be looked at")
    with Tactful({}, database="junk.db") as app:
        result = app.notify_new("bills", [{"position": 1}])
    assert (result.announced, "junk.db" in result.error) == ([], True)


def test_a_late_arrival_is_announced_once_and_a_backfill_never(world):
    w = world()

    def poll(*positions):
        return len(w.notify_new("f", [{"position": each, "key": f"k{each}"} for each in positions]).announced)

    assert [poll(10), poll(10, 30), poll(5, 20, 30), poll(5, 20, 30), poll(40), poll(30, 20)] == [0, 1, 1, 0, 1, 0]
    assert w.notify_new("f", [{"position": 25}]).announced == []


@pytest.mark.parametrize("is_first", [False, True])
def test_a_wild_date_moves_neither_the_watermark_nor_the_start(world, is_first):
    w, wild = world(), {"position": "2072-01-01", "title": "typo"}
    w.notify_new("f", [{"position": "2026-12-01"}, *[wild] * is_first], to="ada")
    for _ in range(2):
        w.notify_new("f", [wild, {"position": "2026-12-02", "title": "real"}], to="ada")
    assert w.titles() == ["typo", "real"][is_first:]
