"""PostgreSQL's dialect of the queries."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, ClassVar

import psycopg
from psycopg.rows import tuple_row

from tactful.store.drivers.lending import Awaiting
from tactful.store.drivers.transaction import Row, Transaction, to_json

Connection = psycopg.Connection[Any]


class PostgresTransaction(Transaction):
    dialect = "postgresql"
    schema_words: ClassVar = {
        "name": 'TEXT COLLATE "C"',  # sorts as Python and SQLite do
        "time": "DOUBLE PRECISION",
        "number": "BIGINT",
        "clustered": "",
    }

    def __init__(self, connection: Connection) -> None:
        self._cursor = psycopg.Cursor(connection, row_factory=tuple_row)

    def execute(self, sql: str, *values: object) -> Any:
        # A JSON list of numbers or names is an array literal but for its brackets, and far quicker to make.
        given = ["{" + to_json(value)[1:-1] + "}" if isinstance(value, list) else value for value in values]
        return self._cursor.execute(_translate(sql), given, prepare=False)

    def insert(self, table: str, columns: str, rows: Sequence[Row], on_conflict: str = "") -> int:
        ending = on_conflict and f"ON CONFLICT {on_conflict}"
        if len(rows) == 1:  # as from `notify`, where planning the form below would cost more than the insert
            marks = ", ".join("?" * len(rows[0]))
            return self.run(f"INSERT INTO {table} ({columns}) VALUES ({marks}) {ending}", *rows[0])
        return self._many(f"INSERT INTO {table} ({columns}) SELECT {columns} FROM $rows {ending}", table, columns, rows)

    def update(self, table: str, columns: str, keys: str, rows: Sequence[Row], where: str = "TRUE") -> int:
        changes = ", ".join(f"{column} = given.{column}" for column in columns.split(", "))
        sql = f"UPDATE {table} t SET {changes} FROM $rows WHERE {_same(keys)} AND {where}"
        return self._many(sql, table, f"{columns}, {keys}", rows)

    def delete(self, table: str, keys: str, rows: Sequence[Row]) -> int:
        # One lookup a row. Given a join, a planner that last saw the table empty walks all of it for each.
        places = f"SELECT (SELECT ctid FROM {table} t WHERE {_same(keys)}) FROM $rows"
        return self._many(f"DELETE FROM {table} WHERE ctid = ANY(ARRAY({places}))", table, keys, rows)

    def _many(self, sql: str, table: str, columns: str, rows: Sequence[Row]) -> int:
        """All rows travel as one JSON document, which takes its types from the table."""
        if not rows:
            return 0
        names = columns.split(", ")
        document = to_json([dict(zip(names, row, strict=True)) for row in rows])
        return self.run(sql.replace("$rows", f"json_populate_recordset(NULL::{table}, ?) given"), document)

    def next_ids(self, count: int) -> Sequence[int]:
        ids: list[int] = self.value("SELECT json_agg(nextval('tactful_ids')) FROM generate_series(1, ?)", count)
        return ids or []

    def lock(self, name: str, *, wait: bool = True) -> bool:
        function = "pg_advisory_xact_lock" if wait else "pg_try_advisory_xact_lock"
        taken = self.value(f"SELECT {function}(hashtextextended(current_schema() || ?, 0))", f" tactful {name}")
        return wait or bool(taken)

    def locking(self, alias: str, *, skip: bool = False) -> str:
        return f" FOR NO KEY UPDATE OF {alias}" + (" SKIP LOCKED" if skip else "")

    def has_table(self, name: str) -> bool:
        # `to_regclass` reads a cache, which can miss a table made while we waited for the migration's lock.
        return bool(self.rows("SELECT 1 FROM pg_tables WHERE tablename = ? AND schemaname = current_schema()", name))

    def run_script(self, script: str) -> None:
        self._cursor.execute(script)


class AwaitingTransaction(PostgresTransaction):
    """On the async connection of a caller, whose loop runs each statement."""

    def __init__(self, lent: Awaiting) -> None:
        self._cursor: Any = psycopg.AsyncCursor(lent.connection, row_factory=tuple_row)
        self._wait = lent.wait

    def execute(self, sql: str, *values: object) -> Any:
        return self._wait(super().execute(sql, *values))

    def rows(self, sql: str, *values: object) -> list[Row]:
        return list(self._wait(self.execute(sql, *values).fetchall()))


@lru_cache(maxsize=512)
def _translate(sql: str) -> str:
    return sql.replace("%", "%%").replace("IN ?", "= ANY(?)").replace("?", "%s")


def _same(keys: str) -> str:
    return " AND ".join(f"t.{key} = given.{key}" for key in keys.split(", "))
