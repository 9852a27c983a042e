"""Connections to a SQLite file: one that writes, and a few that read."""

import random
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from tactful.model.errors import InvalidInput, StorageError
from tactful.store import schema
from tactful.store.drivers.database import Database, Mode
from tactful.store.drivers.pool import PATIENCE, Pool
from tactful.store.drivers.sqlite_sql import SQLiteTransaction
from tactful.store.drivers.transaction import Transaction

T = TypeVar("T")

_BEGIN = {"read": "BEGIN", "write": SQLiteTransaction.begin}
_WATCH_PAUSE = 0.025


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
