"""Erasure and export. Every table is searched, so a table that is added later and forgotten fails these tests."""

import sqlite3
from contextlib import closing

import pytest

from tactful import NotFound
from tactful.engine.calls import erasure
from tests.support.world import moment

CONFIG = """
[topics.report]
digest = "daily"

[topics.order]
copy_to = ["bob", "group:audit"]
digest = "daily"

[topics.limited]
limit = "5/1d"
"""


@pytest.fixture(autouse=True)
def _small_steps(monkeypatch):
    monkeypatch.setattr(erasure, "STEP", 2)


def dump(url):
    if url.startswith("sqlite"):
        connection, tables = sqlite3.connect(url[10:]), "SELECT name FROM sqlite_master WHERE type = 'table'"
    else:
        connection = pytest.importorskip("psycopg").connect(url)
        tables = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema"
    with closing(connection):
        names = [name for (name,) in connection.execute(tables)]
        return {name: connection.execute(f"SELECT * FROM {name}").fetchall() for name in names}


def tables_with(marker, url):
    return {name.removeprefix("tactful_") for name, rows in dump(url).items() if marker in repr(rows).lower()}


def test_erasure_leaves_no_trace_and_others_keep_theirs(world, database_url):
    w = world(CONFIG)
    w.set_recipient("zelda", name="zelda", groups=["team", "solo"], addresses={"email": "zelda@example.com"})
    w.set_group("team", add="ada")
    w.set_group("audit", add="eve")
    w.set_preference("zelda", thread="t", enabled=False)
    own = w.tell("for zelda", "zelda", attachments=[{"filename": "zelda.txt", "content": b"x"}])
    w.tell("shared", ["zelda", "ada"], "report")
    w.tell("to the team", "group:team", "report", actor="zelda", mentions=["zelda"])
    w.tell("zelda's order", "zelda", "order")
    w.tell("ada's order", "ada", "order")
    w.tell("zelda's group", "group:solo")
    w.at(10).tell("later for zelda", "zelda", send_at=moment(99))
    w.tell("later for zelda's group", "group:solo", "order", send_at=moment(99))
    w.tell("invite for zelda", "zelda", addresses={"email": "zelda@work.example"})
    w.delete_recipient("zelda")
    w.delete_recipient("zelda")
    assert tables_with("zelda", database_url) == set()
    assert (w.got("ada")[-1][1], w.got("bob")[-1][1]) == ("shared to the team ada's order", "ada's order")
    assert (w.get_recipient("zelda"), w.titles("zelda"), w.get_preferences("zelda")) == (None, [], [])
    with pytest.raises(NotFound):
        w.explain(own)
