"""The SQLite dialect. One writer at a time makes every lock implicit."""

import random
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, TypeVar

from tactful.model.errors import InvalidInput, StorageError
from tactful.store import schema
from tactful.store.database import Database, Mode
from tactful.store.pool import PATIENCE, Pool
from tactful.store.transaction import Row, Transaction, to_json

T = TypeVar("T")

_BEGIN = {"read": "BEGIN", "write": "BEGIN IMMEDIATE"}
_WATCH_PAUSE = 0.025


class SQLiteTransaction(Transaction):
    dialect = "sqlite"
    begin = "BEGIN IMMEDIATE"
    schema_words: ClassVar = {
        "name": "TEXT",
        "time": "REAL",
        "number": "INTEGER",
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

    def lock(self, name: str, *, wait: bool = True) -> bool:
        return True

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


class SQLite(Database):
    def __init__(self, path: str, durable: bool) -> None:
        self._path = Path(path)
        self._durable = durable
        self._writer = Pool(self._connect, 1)
        self._readers = Pool(self._connect, 4)

    def _connect(self) -> sqlite3.Connection:
        if not self._path.exists():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self._path.touch(0o600, exist_ok=False)  # it holds addresses and keys
        # SQLite's own waiting backs off to 100 ms, which starves a caller beside a busy worker. `_run` waits.
        connection = sqlite3.connect(self._path, timeout=0, isolation_level=None, check_same_thread=False)
        try:
            schema.stored_format(SQLiteTransaction(connection))  # a newer format is left untouched
            connection.executescript(
                f"PRAGMA journal_mode = WAL; PRAGMA synchronous = {'FULL' if self._durable else 'OFF'};"
                "PRAGMA fullfsync = ON; PRAGMA cache_size = -16000; PRAGMA temp_store = MEMORY;"
                "PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 67108864"
            )
        except BaseException:
            connection.close()
            raise
        return connection

    def prepare(self) -> None:
        super().prepare()
        # Left by a host program's ANALYZE. Taken of an empty queue, they turn its lookups into scans for good.
        ours = "FROM sqlite_stat1 WHERE tbl GLOB 'tactful_*'"
        if self._run("read", lambda tx: tx.has_table("sqlite_stat1") and tx.rows(f"SELECT 1 {ours} LIMIT 1")):
            self._run("write", lambda tx: tx.run(f"DELETE {ours}"))
            self.close()

    def _run(self, mode: Mode, work: Callable[[Transaction], T]) -> T:
        start = time.monotonic()
        while True:
            try:
                return self._try(mode, work)
            except sqlite3.DatabaseError as error:
                waited = time.monotonic() - start
                if getattr(error, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_BUSY or waited > PATIENCE:
                    raise StorageError(f"{self._path}: {error}") from error
                time.sleep(random.uniform(0.0001, 0.001 if waited < 1 else 0.01))
            except OSError as error:
                raise StorageError(f"{self._path}: {error.strerror}") from error

    def _try(self, mode: Mode, work: Callable[[Transaction], T]) -> T:
        pool = self._readers if mode == "read" else self._writer
        connection = pool.take()
        try:
            with connection:
                if mode != "statement":
                    connection.execute(_BEGIN[mode])
                return work(SQLiteTransaction(connection))
        finally:
            pool.give_back(connection)

    def borrow(self, connection: object, work: Callable[[Transaction], T]) -> T:
        if not isinstance(connection, sqlite3.Connection):
            raise InvalidInput(f"is not a blocking SQLite connection to {self._path}", "connection")
        tx = SQLiteTransaction(connection)
        try:
            file = tx.value("SELECT file FROM pragma_database_list WHERE name = 'main'")
            if not (file and self._path.exists() and self._path.samefile(file)):
                cause = f"is to {file or 'memory'}, but Tactful's database is {self._path}"
                raise InvalidInput(cause, "connection")
            if not self._is_ready and not schema.is_current(tx):
                if connection.in_transaction:  # it may hold the lock that our own connection would wait for
                    schema.migrate(tx)
                else:
                    self.prepare()
            commits_each = connection.isolation_level is None or getattr(connection, "autocommit", None) is True
            return tx.atomically(work) if commits_each and not connection.in_transaction else work(tx)
        except sqlite3.DatabaseError as error:
            raise StorageError(f"{self._path}: {error}") from error

    def now(self) -> float:
        return time.time()

    def watch(self, stop: threading.Event, on_change: Callable[[], None]) -> None:
        seen = None
        while not stop.wait(_WATCH_PAUSE):
            # Asked of the writing connection, the version counts only the commits of others.
            version = self.run("statement", lambda tx: tx.value("PRAGMA data_version"))
            if version != seen:
                seen = version
                on_change()

    def close(self) -> None:
        self._readers.close()
        self._writer.close()
