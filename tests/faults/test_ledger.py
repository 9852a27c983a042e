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
        ([("1", A), ("2", B)], {"bad_digests": 1}),
        ([("1", A, B), ("2", A, B)], {"in_two_messages": 2, "bad_digests": 1}),
        ([("caught", A), ("caught", A, B)], {"in_two_messages": 1, "bad_digests": 1}),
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
    counts = {name: getattr(verdict, name) for name in ("lost", "in_two_messages", "bad_digests", "unexcused")}
    assert ({name: count for name, count in counts.items() if count}, verdict.holds) == (found, not found)
