"""Reading and loading whole tables, for which the drivers' everyday settings and statements are not made."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

from tactful.store.drivers.transaction import Row, Transaction

_PAGE = 500
_cursor_numbers = count()

_POSTGRES_SETTINGS = {
    **dict.fromkeys(("enable_seqscan", "enable_bitmapscan", "enable_hashjoin", "enable_mergejoin"), "on"),
    "enable_sort": "on",
    **dict.fromkeys(("statement_timeout", "transaction_timeout", "idle_in_transaction_session_timeout"), "0"),
    "work_mem": "64MB",
    "maintenance_work_mem": "256MB",
    "application_name": "tactful migrate",  # other processes end a silent transaction that has the usual name
}
_SQLITE_SETTINGS = {
    "cache_size": -32000,  # in KiB, which also bounds each sort
    "threads": 1,  # that sorts beside the main one
    "legacy_alter_table": 1,  # so that renaming our tables neither reads nor rewrites the host program's views
}
_ATTACHED = {
    "sqlite": """
        SELECT name, 'DROP ' || type || ' ' || name, sql FROM sqlite_master
        WHERE tbl_name = ? AND type IN ('index', 'trigger') AND sql IS NOT NULL""",
    "postgresql": """
        WITH owner AS (SELECT ?::text::regclass AS id)
        SELECT conname::text, format('ALTER TABLE %s DROP CONSTRAINT %I', id, conname),
            format('ALTER TABLE %s ADD CONSTRAINT %I %s', id, conname, pg_get_constraintdef(oid))
        FROM owner, pg_constraint WHERE conrelid = id AND contype IN ('p', 'u')
        UNION ALL
        SELECT indexrelid::regclass::text, 'DROP INDEX ' || indexrelid::regclass, pg_get_indexdef(indexrelid)
        FROM owner, pg_index WHERE indrelid = id AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid)
        UNION ALL
        SELECT tgname::text, format('DROP TRIGGER %I ON %s', tgname, id), pg_get_triggerdef(oid)
        FROM owner, pg_trigger WHERE tgrelid = id AND NOT tgisinternal""",
}


class Attached(NamedTuple):
    """An index or a trigger, with the statements that drop it and make it again."""

    name: str
    drop: str
    create: str


def attached_to(tx: Transaction, table: str) -> list[Attached]:
    """On SQLite, the primary key is a part of the table, and so not among these."""
    return list(map(Attached._make, tx.rows(_ATTACHED[tx.dialect], table)))


@contextmanager
def loading(tx: Transaction, table: str) -> Iterator[None]:
    """Fills a table with no trigger firing, and builds its indexes afterwards, which is several times as quick."""
    attached = attached_to(tx, table)
    for each in attached:
        tx.run_script(f"{each.drop};")
    yield
    for each in attached:
        tx.run_script(f"{each.create};")
    analyze(tx, table)


def analyze(tx: Transaction, table: str) -> None:
    if tx.dialect == "postgresql":  # SQLite does better without statistics
        tx.run(f"ANALYZE {table}")


@contextmanager
def long_transaction(tx: Transaction) -> Iterator[None]:
    """Lifts the time limits, and lets the planner scan and sort within a bounded memory."""
    if tx.dialect == "postgresql":
        for name, value in _POSTGRES_SETTINGS.items():  # an older server lacks some
            tx.rows("SELECT set_config(name, ?, true) FROM pg_settings WHERE name = ?", value, name)
        yield
        return
    usual = {name: tx.value(f"PRAGMA {name}") for name in _SQLITE_SETTINGS}
    _set_pragmas(tx, _SQLITE_SETTINGS.items())
    try:
        yield
    except BaseException:
        # A caller who lent the connection might commit after the error. A savepoint would copy the whole file.
        _connection(tx).rollback()
        raise
    finally:
        _set_pragmas(tx, usual.items())


def _connection(tx: Transaction) -> sqlite3.Connection:
    connection: sqlite3.Connection = tx.execute("SELECT 1").connection
    return connection


def _set_pragmas(tx: Transaction, settings: Iterable[tuple[str, int]]) -> None:
    for name, value in settings:
        tx.rows(f"PRAGMA {name} = {value}")


def pages(tx: Transaction, query: str) -> Iterator[list[Row]]:
    """A query's rows, a few at a time. Other statements may run between the pages."""
    if tx.dialect == "postgresql":
        name = f"tactful_cursor_{next(_cursor_numbers)}"
        tx.run(f"DECLARE {name} NO SCROLL CURSOR FOR {query}")
        yield from _until_empty(lambda: tx.rows(f"FETCH {_PAGE} FROM {name}"))
        tx.run(f"CLOSE {name}")
    else:
        cursor = sqlite3.Cursor(_connection(tx)).execute(query)
        yield from _until_empty(lambda: cursor.fetchmany(_PAGE))


def _until_empty(fetch: Callable[[], list[Row]]) -> Iterator[list[Row]]:
    return iter(fetch, [])
