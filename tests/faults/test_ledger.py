import pytest

from benchmarks.faults.ledger import Arrival, Item, Ledger

A, B = Item("digest", "a"), Item("digest", "b")


@pytest.mark.parametrize(
    ("arrivals", "found"),
    [
        ([("caught", A, B)], {}),
        ([("caught", A, B)] * 2, {}),
        ([("caught", A, B)] * 3, {"unexcused": 1}),
        ([("1", A, B)] * 2, {"unexcused": 1}),
        ([("1", A)], {"lost": 1}),
        ([("1", A), ("2", B)], {"split": 1}),
        ([("1", A, B), ("2", A, B)], {"in_two_messages": 2, "split": 1}),
        ([("caught", A), ("caught", A, B)], {"in_two_messages": 1, "split": 1}),
        ([("1", A, A, B)], {"in_two_messages": 1}),
    ],
)
def test_each_way_to_break_the_promise_is_counted(arrivals, found):
    ledger = Ledger()
    ledger.accepted([{"to": ["ada"], "title": title} for title in "ab"])
    ledger.caught_in_flight.add(("caught", 1))
    for id, *items in arrivals:
        ledger.arrived(Arrival(id, "ada", tuple(items)))
    verdict = ledger.verdict()
    counts = {name: getattr(verdict, name) for name in ("lost", "in_two_messages", "split", "unexcused")}
    assert ({name: count for name, count in counts.items() if count}, verdict.holds) == (found, not found)


@pytest.mark.parametrize(("in_messages", "split"), [(["abc"], 0), (["ab", "c"], 1)])
def test_each_member_is_owed_a_groups_batch_in_one_message(in_messages, split):
    ledger = Ledger()
    ledger.groups["all"] = ["ada", "bob"]
    ledger.accepted([{"to": ["group:all"], "title": title} for title in "abc"])
    for titles in in_messages:
        ledger.arrived(Arrival(titles, "ada", tuple(Item("news.x", title) for title in titles)))
    assert (ledger.verdict().split, ledger.verdict().lost) == (split, 3)


def test_what_is_allowed_may_stay_away_and_nothing_else_may_come():
    ledger = Ledger()
    ledger.allow([{"to": ["ada", "bob"], "title": "a"}])
    ledger.arrived(Arrival("1", "ada", (A,)))
    assert ledger.verdict().holds
    ledger.arrived(Arrival("2", "eve", (A,)))
    assert not ledger.verdict().holds
