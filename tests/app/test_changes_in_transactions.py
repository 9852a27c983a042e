"""`connection=` on the calls that change what is stored: in effect from the commit, and holding up no worker."""

import sqlite3
from contextlib import closing

import pytest

from tactful import InvalidInput, Tactful
from tactful.model.calls import parse_call
from tests.support.turns import Clock, HandWorker, tell, titles

CONFIG = {"channels": {"hook": {"type": "webhook", "url": "https://hooks.example.com/"}}}
# Each of these keeps a reminder that waits in its batch from ada.
CHANGES = {
    "cancel": lambda app, **on: app.cancel("news", "cart", **on),
    "cancel by thread": lambda app, **on: app.cancel("*", thread="cart", **on),
    "cancel for one": lambda app, **on: app.cancel("news", "cart", to=["ada", "eve"], **on),
    "set_preference": lambda app, **on: app.set_preference("ada", enabled=False, **on),
    "set_recipient": lambda app, **on: app.set_recipient("ada", quiet_until="2100-01-01T00:00:00Z", **on),
}


def connect(url):
    return closing(
        sqlite3.connect(url[10:]) if url.startswith("sqlite") else pytest.importorskip("psycopg").connect(url)
    )


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_counts_from_the_commit_and_not_after_a_rollback(database_url, change):
    act, clock = CHANGES[change], Clock()
    with Tactful(CONFIG, database=database_url, clock=clock) as app:
        tell(app, "reminder", to=["ada", "bob"], key="cart", thread="cart")
        with connect(database_url) as connection:
            act(app, connection=connection)
            connection.rollback()
            assert app.waiting("ada")[0].time.timestamp() == clock.now + 5
            act(app, connection=connection)
            connection.commit()
        clock.now += 5
        worker = HandWorker(app)
        assert "ada" not in [each.job.recipient for _ in range(2) for each in worker.claim()]


def test_a_cancel_frees_the_key_and_empties_the_inbox_with_no_worker(database_url):
    with Tactful(CONFIG, database=database_url) as app:
        tell(app, "first", key="cart")
        with connect(database_url) as connection:
            assert app.cancel("news", "cart", connection=connection)
            assert not app.notify("news", to="ada", title="second", key="cart", connection=connection).duplicate
            connection.commit()
        assert [item.title for item in app.inbox("ada").items] == ["second"]


def test_an_open_transaction_holds_up_no_worker_and_no_reader(postgres_url):
    clock = Clock()
    with Tactful(CONFIG, database=postgres_url, clock=clock) as app, connect(postgres_url) as connection:
        tell(app, "reminder", key="cart", thread="cart")
        for act in CHANGES.values():
            act(app, connection=connection)
        app.set_group("team", add=["ada", "new"], connection=connection)
        app.set_recipient("new", name="New", connection=connection)
        app.submit("report", connection=connection)
        tell(app, "another", to=["new", "group:team"])
        assert app.mark("new", "pinned") == 1
        clock.now += 5
        worker = HandWorker(app)
        worker.finish(claimed := worker.claim())
        assert sorted(titles(claimed)) == ["another", "reminder"]
        connection.commit()
        assert app.inbox("ada").items == []


def test_a_call_that_needs_workers_locks_refuses_a_connection(sqlite_url):
    with (
        Tactful(CONFIG, database=sqlite_url) as app,
        connect(sqlite_url) as connection,
        pytest.raises(InvalidInput, match="connection: cannot be given to flush"),
    ):
        app.perform(parse_call({"do": "flush"}), connection=connection)
