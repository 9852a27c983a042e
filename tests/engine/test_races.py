"""Real workers and callers at once, each with connections of its own."""

import random
import sqlite3
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tactful.store.drivers import postgres
from tactful.store.drivers.postgres_sql import PostgresTransaction
from tests.support.collecting import PATIENCE, Collector, collecting
from tests.support.world import World

TOPICS = {"*": {"batch": "1h"}, "now": {"batch": 0}}


@pytest.fixture
def got():
    return Collector()


@pytest.fixture
def nodes(database_url, got):
    """Makes instances, the first `workers` of which run one."""
    with ExitStack() as stack:

        def make(count, workers):
            apps = [stack.enter_context(collecting(got, database_url, TOPICS)) for _ in range(count)]
            for app in apps[:workers]:
                stack.enter_context(app.background(poll=0.02))
            return apps

        yield make


def at_once(count, step):
    barrier = threading.Barrier(count)

    def run(number):
        barrier.wait(PATIENCE)
        return step(number)

    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(run, range(count)))


def drain(app):
    app.flush()
    deadline = time.monotonic() + PATIENCE
    while app.messages(state="waiting", limit=1).items or app.messages(state="sending", limit=1).items:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_twenty_simultaneous_events_make_one_message(nodes, got):
    apps = nodes(4, workers=3)
    at_once(20, lambda number: apps[number % 4].notify("news", to="ada", title=f"{number:02}"))
    drain(apps[0])
    assert [sorted(each) for each in got.titles()] == [[f"{number:02}" for number in range(20)]]


def test_one_key_from_many_callers_is_one_event(nodes):
    apps = nodes(4, workers=0)
    receipts = at_once(8, lambda number: apps[number % 4].notify("news", to="ada", key="k"))
    assert (len({each.id for each in receipts}), [each.duplicate for each in receipts].count(False)) == (1, 1)


@pytest.mark.parametrize("workers", [0, 2], ids=["before any fan-out", "racing it"])
def test_a_read_or_cancel_right_after_notify_stops_the_send(nodes, got, workers):
    *_, app = nodes(3, workers)

    def withdraw(number):
        id = f"p{number}"
        app.set_group(id, add=id)
        for round in range(6):
            key = f"{id} {round}"
            app.notify("news", to=f"group:{id}" if round % 2 else id, key=key, title="withdrawn")
            if round < 2:
                app.mark(id, "read", key=key)
            else:
                app.cancel("news", key, to=id if round < 4 else None)
        app.notify("news", to=id, title="kept")

    at_once(4, withdraw)
    drain(nodes(1, workers=1)[0])
    assert got.titles() == [["kept"]] * 4


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_cancel_and_mark_do_not_deadlock(nodes, monkeypatch):
    [app], people, execute, rng = nodes(1, workers=0), ["ada", "bob"], PostgresTransaction.execute, random.Random(1)

    def haltingly(tx, *statement):
        time.sleep(rng.uniform(0, 0.002))
        return execute(tx, *statement)

    # The calls interleave at every statement, and no second try hides a deadlock.
    monkeypatch.setattr(PostgresTransaction, "execute", haltingly)
    monkeypatch.setattr(postgres, "_TRIES", 1)
    calls = [
        lambda: app.cancel("news", "for all"),
        lambda: app.cancel("news", "for some", to=people[::-1]),
        lambda: app.mark("ada", "read"),
        lambda: app.mark("bob", "archived"),
    ]
    for turn in range(10):
        app.notify_many({"topic": "news", "to": people, "key": key} for key in ("for all", "for some"))
        if turn % 2:  # otherwise the marks have to fan the events out first
            assert [len(app.inbox(id).items) for id in people] == [2, 2]
        assert at_once(len(calls), lambda number: calls[number]())[:2] == [True, True]
        assert [(app.inbox(id).items, app.waiting(id)) for id in people] == [([], [])] * 2


def test_cancelling_during_a_fan_out_to_50_000_leaves_nothing_waiting(nodes, got):
    *_, app = nodes(3, workers=2)
    ids = [f"p{number:05}" for number in range(50_000)]
    app.set_group("all", add=ids)
    event = app.notify("news", to="group:all", key="k")
    while not app.messages(limit=1).items:
        time.sleep(0.005)
    app.cancel("news", "k")
    assert app.messages(state="waiting").items == []
    app.flush()
    assert app.messages(state="waiting").items == got.messages == []
    first, last = (app.explain(event.id, to=id).fates[-1] for id in (ids[0], ids[-1]))
    assert (first.reason, last.reason, app.inbox(ids[0]).items, app.inbox(ids[-1]).items) == ("cancelled",) * 2 + (
        [],
        [],
    )
    assert app.messages(recipient=ids[0]).items
    assert not app.messages(recipient=ids[-1]).items, "the fan-out had ended before the cancel"


def test_two_pollers_announce_each_item_once(nodes, got):
    apps = nodes(2, workers=2)
    for newest in range(0, 30, 3):
        items = [{"position": number, "title": str(number)} for number in range(newest + 1)]
        results = at_once(2, lambda number, items=items: apps[number].notify_new("bills", items))
        assert sorted(len(each.announced) for each in results) == [0, 3 if newest else 0]
    drain(apps[0])
    assert got.titles() == [[str(number)] for number in range(1, 28)]


def test_100_000_items_in_one_digest_add_no_work_for_anyone_else(monkeypatch):
    """Counts Python calls and SQLite's steps, which unlike seconds do not depend on the machine."""
    steps, connect = [], sqlite3.connect

    def counted(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: steps.append("sql"), 100)
        return connection

    def cost_of_a_round():
        steps.clear()
        sys.setprofile(lambda *_: steps.append("python"))
        try:
            w.tell("one more", "ada", "log")
            w.tell("A", "bob")
            w.set_presence("ada", "online")
            w.set_presence("ada", "offline")
            assert len(w.advance(5)) == 1
            w.mark("bob", "read")
        finally:
            sys.setprofile(None)
        return steps.count("python"), steps.count("sql")

    monkeypatch.setattr(sqlite3, "connect", counted)
    with World('[topics.log]\ndigest = "daily"\nchannels = ["phone"]') as w:
        cost_of_a_round()
        python, sql = cost_of_a_round()
        for _ in range(10):
            w.notify_many([{"topic": "log", "to": "ada"}] * 10_000)
        w.advance()
        after = cost_of_a_round()
        assert w.waiting("ada")[0].count == 100_003
    assert after[0] < 2 * python
    assert 0 < after[1] < 2 * sql + 50
