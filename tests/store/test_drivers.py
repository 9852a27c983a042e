"""The whole of `Transaction`, on Tactful's own connections and on every kind that a caller may lend."""

import asyncio
import json
import math
import sqlite3
from contextlib import closing

import pytest

from tactful.model.errors import StorageError
from tactful.store.drivers import open_database
from tactful.store.drivers.lending import with_async_connection
from tests.support.lenders import ASYNC_LENDERS, asyncpg_connection, psycopg2_connection, psycopg_connection

COLUMNS = "name, part, number, time, text, data"
TABLE = """CREATE TABLE things (
    id {serial}, name {name} NOT NULL, part INTEGER NOT NULL, number BIGINT, time {time}, text TEXT, data TEXT,
    UNIQUE (name, part)
);\n"""
TEXTS = ["", "NULL", "null", '"', "\\", "\\n", "a\n\t\x01\x7f", "{a,b}", " %s $1 ? ' ", "é😀\u2028", "\\u0041"]


def create(tx):
    tx.run_script(TABLE.format(**tx.schema_words))


def stored(tx):
    return tx.rows(f"SELECT {COLUMNS} FROM things ORDER BY id")


def exercise(tx):
    odd = [(text, 0, 2**62, 1e9 + 1 / 3, text, text[::-1]) for text in TEXTS]
    odd += [("none", 0, None, None, None, None), ("edge", True, -1, math.inf, "x", "")]
    plain = [("plain", part, part, 5, None, None) for part in range(599)]
    assert tx.insert("things", COLUMNS, odd) == len(odd)
    assert stored(tx) == odd
    for row in odd:
        assert tx.delete("things", "name, part", [row[:2]]) == 1
        assert tx.insert("things", COLUMNS, [row]) == 1
    assert tx.insert("things", COLUMNS, odd + plain, "DO NOTHING") == 599
    assert stored(tx) == odd + plain
    assert [type(value) for value in stored(tx)[0]] == [str, int, int, float, str, str]

    def count(condition, *values):
        return tx.value(f"SELECT count(*) FROM things WHERE {condition}", *values)

    assert count("name IN ?", TEXTS) == count("number IN ?", [2**62, 2**40]) == len(TEXTS)
    assert count("name IN ? OR number IN ?", [], []) == 0
    assert count("name = ? AND part NOT IN ?", "plain", [1, 2]) == 597
    assert count("time = ? AND part < ? AND name LIKE 'pl%'", 5, 2.5) == 3
    assert count("name LIKE 'pl%'") == 599
    assert tx.value("SELECT coalesce(?, ?) + ?", None, 0.5, 1) == 1.5

    changes = [(f'"{part}', "\\", part + 1, "plain", part, part) for part in range(600)]
    assert tx.update("things", "text, data, number", "name, part, number", changes, "t.part = 0 OR t.part > 9") == 590
    assert tx.update("things", "text", "name, part", [(None, "plain", 11)], "t.part = 0 OR t.part > 9") == 1
    assert tx.rows("SELECT text, data, number FROM things WHERE part IN ? ORDER BY part", [9, 10, 11]) == [
        (None, None, 9),
        ('"10', "\\", 11),
        (None, "\\", 12),
    ]
    assert tx.column("UPDATE things SET number = ? WHERE part = ? RETURNING number", 7, 20) == [7]
    assert tx.run("UPDATE things SET time = ? WHERE name = ?", None, "plain") == 599
    with pytest.raises(KeyError), tx.savepoint():
        assert tx.delete("things", "name", [("plain",), ("none",)]) == 600
        raise KeyError
    assert tx.delete("things", "name, part", [("plain", part) for part in range(1, 700)]) == 598
    assert tx.insert("things", COLUMNS, []) == tx.update("things", "text", "id", []) == 0
    assert tx.delete("things", "id", []) == 0
    assert tx.lock("name")
    tx.lock_shards("name", [2, 1])
    assert tx.has_table("things") and not tx.has_table("nothing")
    assert len(set(tx.next_ids(3))) == 3
    return len(stored(tx))


def refuse_a_value(tx):
    tx.insert("things", "name, part", [("a", "hunter2"), ("b", "hunter2")])


@pytest.fixture
def opened(request):
    def opened(url):
        database = open_database(url, 30)
        request.addfinalizer(database.close)
        database.run("write", create)
        return database

    return opened


def test_on_tactfuls_own_connection(opened, database_url):
    assert opened(database_url).run("write", exercise) == 14


def test_on_a_lent_sqlite_connection(opened, sqlite_url):
    database = opened(sqlite_url)
    with closing(sqlite3.connect("tactful.db")) as connection:
        connection.text_factory, connection.row_factory = bytes, lambda cursor, row: json.dumps(len(row))

        def in_a_savepoint(tx):
            with tx.savepoint():
                return exercise(tx)

        for ending, kept in ((connection.rollback, 0), (connection.commit, 14)):
            assert database.borrow(connection, in_a_savepoint) == 14
            ending()
            assert len(database.run("read", stored)) == kept
        assert connection.text_factory is bytes


@pytest.mark.parametrize("lender", [psycopg_connection, psycopg2_connection])
def test_on_a_lent_blocking_connection(opened, postgres_url, lender):
    database = opened(postgres_url)
    with lender(postgres_url) as connection:
        for ending, kept in ((connection.rollback, 0), (connection.commit, 14)):
            assert database.borrow(connection, exercise) == 14
            ending()
            assert len(database.run("read", stored)) == kept
        connection.autocommit = True
        for work in (refuse_a_value, lambda tx: tx.value("SELECT ?", "hunter2\0")):
            with pytest.raises(StorageError) as raised:
                database.borrow(connection, lambda tx, work=work: (tx.run("DELETE FROM things"), work(tx)))
            assert "hunter2" not in str(raised.value)
    assert len(database.run("read", stored)) == 14
    with pytest.raises(StorageError, match="closed"):
        database.borrow(connection, stored)


@pytest.mark.parametrize("lender", ASYNC_LENDERS)
async def test_on_a_lent_async_connection(opened, postgres_url, lender):
    database = opened(postgres_url)
    async with ASYNC_LENDERS[lender](postgres_url) as (connection, commit, rollback):

        def borrow(work):
            return with_async_connection(connection, lambda lent: database.borrow(lent, work))

        for ending, kept in ((rollback, 0), (commit, 14)):
            assert await borrow(exercise) == 14
            await ending()
            assert len(database.run("read", stored)) == kept
        with pytest.raises(StorageError, match="a value was refused") as raised:
            await borrow(refuse_a_value)
        assert "hunter2" not in str(raised.value)


async def test_a_cancelled_call_runs_no_statement_after_the_callers_rollback(opened, postgres_url):
    database, is_waiting, loop = opened(postgres_url), asyncio.Event(), asyncio.get_running_loop()

    def work(tx):
        tx.insert("things", "name, part", [("before", 0)])
        loop.call_soon_threadsafe(is_waiting.set)
        tx.lock("held")
        tx.insert("things", "name, part", [("after", 0)])

    with psycopg_connection(postgres_url) as holder:
        database.borrow(holder, lambda tx: tx.lock("held"))
        async with asyncpg_connection(postgres_url) as (connection, _, rollback):
            call = asyncio.create_task(with_async_connection(connection, lambda lent: database.borrow(lent, work)))
            await is_waiting.wait()
            call.cancel()
            await asyncio.wait([call])
            await rollback()
    assert call.cancelled()
    assert database.run("read", stored) == []


def test_bulk_writes_follow_a_change_of_a_columns_type(opened, postgres_url):
    database = opened(postgres_url)

    def add(tx, name, number):
        tx.insert("things", "name, part, number", [(name, 1, number), (name, 2, number)])

    def alter(tx, name):
        tx.run_script("ALTER TABLE things ALTER number TYPE text")
        add(tx, name, "text")

    database.run("write", lambda tx: add(tx, "a", 1))
    with pytest.raises(ZeroDivisionError):
        database.run("write", lambda tx: (alter(tx, "undone"), 1 / 0))
    database.run("write", lambda tx: (add(tx, "b", 2), alter(tx, "c")))
    database.run("write", lambda tx: add(tx, "d", "more"))
    assert [row[2] for row in database.run("read", stored)[::2]] == ["1", "2", "text", "more"]


@pytest.mark.parametrize("clustered", ["", "WITHOUT ROWID"])
def test_bulk_writes_on_sqlite_look_up_each_row_by_its_whole_key(opened, sqlite_url, clustered):
    def work(tx):
        tx.run(f"CREATE TABLE wide (a INTEGER, b REAL, c TEXT, state TEXT, PRIMARY KEY (a, b, c)) {clustered}")
        tx.run("CREATE INDEX wide_state ON wide (state)")
        tx.insert("wide", "a, b, c, state", [(1, 2.0, str(n), "new") for n in range(5000)])
        steps = []
        tx._cursor.connection.set_progress_handler(lambda: steps.append(1), 100)
        keys = [(1, 2.0, str(n)) for n in range(263)]
        assert tx.update("wide", "state", "a, b, c", [("old", *key) for key in keys], "t.state = 'new'") == 263
        assert tx.delete("wide", "a, b, c", keys) == 263
        return len(steps)

    assert opened(sqlite_url).run("write", work) < 400


def test_bulk_writes_on_postgres_look_up_each_row_in_a_table_that_was_last_seen_empty(opened, postgres_url):
    database, keys = opened(postgres_url), [("name", part) for part in range(2000)]
    read = "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname LIKE 'things%'"

    def work(tx):
        tx.insert("things", "id, name, part", [(key[1], *key) for key in keys])
        before = tx.value(read)
        assert tx.update("things", "text", "name, part", [("x", *key) for key in keys[:20]]) == 20
        assert tx.update("things", "text", "id", [("y", id) for id in range(20)], "t.text = 'x'") == 20
        assert tx.delete("things", "name, part", keys[:10]) == 10
        assert tx.delete("things", "id", [(id,) for id in range(20)]) == 10
        return tx.value(read) - before

    database.run("write", lambda tx: (tx.insert("things", "name, part", keys), tx.run("DELETE FROM things")))
    database.run("statement", lambda tx: tx.run("VACUUM (ANALYZE, TRUNCATE false) things"))
    assert database.run("write", work) < 500
