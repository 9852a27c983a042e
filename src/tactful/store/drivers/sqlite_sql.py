"""SQLite's dialect of the queries. One writer at a time makes every lock implicit."""

import sqlite3
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import ClassVar

from tactful.store.drivers.transaction import Row, Transaction, to_json


class SQLiteTransaction(Transaction):
    dialect = "sqlite"
    begin = "BEGIN IMMEDIATE"
    schema_words: ClassVar = {
        "name": "TEXT",
        "time": "REAL",
        "number": "INTEGER",
        "serial": "INTEGER PRIMARY KEY",
        "blob": "BLOB",
        "clustered": "WITHOUT ROWID",
    }

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._cursor = sqlite3.Cursor(connection)  # without a lender's row factory

    def execute(self, sql: str, *values: object) -> sqlite3.Cursor:
        if "IN ?" in sql:
            sql = sql.replace("IN ?", "IN (SELECT value FROM json_each(?))")
            values = tuple(to_json(value) if isinstance(value, list) else value for value in values)
        return self._cursor.execute(sql, values)

    def insert(self, table: str, columns: str, rows: Sequence[Row], on_conflict: str = "") -> int:
        return self._many(_insert_sql(table, columns, on_conflict), rows)

    def update(self, table: str, columns: str, keys: str, rows: Sequence[Row], where: str = "TRUE") -> int:
        matching = f"{_each_equal(keys, ' AND ')} AND {where}"
        return self._many(f"UPDATE {table} AS t SET {_each_equal(columns, ', ')} WHERE {matching}", rows)

    def delete(self, table: str, keys: str, rows: Sequence[Row]) -> int:
        return self._many(f"DELETE FROM {table} WHERE {_each_equal(keys, ' AND ')}", rows)

    def _many(self, sql: str, rows: Sequence[Row]) -> int:
        return self._cursor.executemany(sql, rows).rowcount if rows else 0

    def next_ids(self, count: int) -> Sequence[int]:
        last = self.value("UPDATE tactful_ids SET last_value = last_value + ? RETURNING last_value", count)
        return range(last - count + 1, last + 1)

    def lock(self, name: str, *, wait: bool = True, shared: bool = False) -> bool:
        return True

    def lock_shards(self, name: str, numbers: Iterable[int], *, wait: bool = True) -> list[int]:
        return sorted(set(numbers))

    def locking(self, alias: str, *, skip: bool = False) -> str:
        return ""

    def has_table(self, name: str) -> bool:
        return bool(self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", name))

    def run_script(self, script: str) -> None:
        statement = ""
        for line in script.splitlines(keepends=True):  # `executescript` would commit first
            if sqlite3.complete_statement(statement := statement + line):
                self._cursor.execute(statement)
                statement = ""


@lru_cache
def _insert_sql(table: str, columns: str, on_conflict: str) -> str:
    marks = ", ".join("?" for _ in columns.split(","))
    return f"INSERT INTO {table} ({columns}) VALUES ({marks})" + (on_conflict and f" ON CONFLICT {on_conflict}")


@lru_cache
def _each_equal(columns: str, separator: str) -> str:
    return separator.join(f"{column} = ?" for column in columns.split(", "))
