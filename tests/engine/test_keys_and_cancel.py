from uuid import UUID

import pytest

from tactful import KeyConflict, Receipt
from tests.support.world import DAY, moment


def test_the_same_key_and_audience_is_the_first_event(world):
    w = world()
    first = w.notify("orders", to=["ada", 7], key=UUID(int=1), title="first")
    again = w.at(30 * DAY).notify("orders", to=["7", "ada", "ada"], key=str(UUID(int=1)), title="second")
    other = w.notify("bills", to="ada", key=UUID(int=1))
    assert (first.duplicate, again, other.duplicate) == (False, Receipt(first.id, duplicate=True), False)
    assert w.got() == [(5, "first"), (30 * DAY + 5, "bills")]


def test_the_same_key_for_another_audience_is_refused(world):
    w = world()
    w.tell("A", key="k")
    with pytest.raises(KeyConflict, match="key: 'k' is already used in news for another audience"):
        w.tell("A", ["ada", "bob"], key="k")
    assert w.got("bob") == []


def test_keys_repeat_within_one_call_and_a_conflict_stores_none_of_it(world):
    w = world()
    one, two = ({"topic": "news", "to": to, "key": "k"} for to in ("ada", "bob"))
    with pytest.raises(KeyConflict) as conflict:
        w.notify_many([{"topic": "free", "to": "ada"}, one, two])
    assert (conflict.value.position, w.titles()) == (2, [])
    first, second = w.notify_many([two, two])
    assert (first.duplicate, second) == (False, Receipt(first.id, duplicate=True))


@pytest.mark.parametrize("fanned_out", [False, True])
def test_cancelling_for_everyone_empties_inboxes_and_frees_the_key(world, fanned_out):
    w = world(pinned=True)
    w.tell("old", ["ada", "bob"], key="k")
    if fanned_out:
        w.at(1)
    assert (w.cancel("news", "k"), w.cancel("news", "k"), w.cancel("bills", "k")) == (True, False, False)
    assert (w.titles(include_hidden=True), w.titles(pinned=True), w.inbox("bob").unread) == ([], [], 0)
    w.at(2).tell("new", "bob", key="k")
    assert (w.got(), w.got("bob")) == ([], [(7, "new")])


@pytest.mark.parametrize("when", ["accepted", "fanned out", "scheduled"])
def test_cancelling_for_some_leaves_the_rest_and_keeps_the_key(world, when):
    w = world()
    w.set_group("team", add=["ada", "bob", "eve"])
    w.set_group("left", add=["eve"])
    event = w.tell("A", "group:team", key="k", send_at=moment(60 * (when == "scheduled")))
    if when == "fanned out":
        w.at(1)
    w.cancel("news", "k", to=[])
    w.cancel("news", "k", to=["ada", "group:left", "stranger"])
    assert [(each.recipient, each.title) for each in w.settle()] == [("bob", "A")]
    assert (w.titles(), w.titles("bob"), w.fate(event).reason) == ([], ["A"], "cancelled")
    assert w.notify("news", to="group:team", key="k").duplicate


def test_cancelling_for_the_audience_leaves_a_copy(world):
    w = world(copy_to="bob")
    w.tell("A", key="k")
    w.cancel("news", "k", to="ada")
    assert (w.got(), w.got("bob")) == ([], [(5, "A")])


def test_cancelling_after_the_send_only_clears_the_inbox(world):
    w = world()
    event = w.tell("A", key="k")
    w.at(10).cancel("news", "k")
    assert (w.titles(), w.fate(event).state) == ([], "sent")


def test_an_empty_audience_is_nobody(world):
    w = world()
    event = w.tell("A", [])
    assert (w.settle(), w.explain(event).fates) == ([], [])
