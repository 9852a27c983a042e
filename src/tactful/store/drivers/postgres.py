"""Connections to PostgreSQL. They rely on no session state, so they work behind a transaction pooler."""

import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import DeadlockDetected, SerializationFailure
from psycopg.pq import TransactionStatus

from tactful.model.errors import ConfigError, InvalidInput, StorageError
from tactful.store.drivers.database import Database, Mode
from tactful.store.drivers.lending import Awaiting
from tactful.store.drivers.pool import Pool
from tactful.store.drivers.postgres_sql import AwaitingTransaction, Connection, PostgresTransaction
from tactful.store.drivers.transaction import Transaction
from tactful.store.tables import meta

T = TypeVar("T")

_TRIES = 8
_HINT_PAUSE = 0.02
_CLOCK_CHECK_PAUSE = 60.0
# Without these, a server that vanished would be waited for until the kernel gives up.
_DEFAULTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}
_END_STALLED = (
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
    "WHERE datname = current_database() AND usename = current_user AND application_name = ? "
    "AND wait_event_type = 'Client' AND state_change < now() - make_interval(secs => ?)"
)


class Postgres(Database):
    def __init__(self, url: str, lease: float) -> None:
        try:
            self._options: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url)
        except psycopg.Error:  # whose text may quote the password
            raise ConfigError("database: is not a valid PostgreSQL URL") from None
        self._pool = Pool(self._connect, 10)
        self._warden = Pool(self._connect, 1)  # apart, since all the others may be waiting for a stalled lock
        self._patience = max(lease, 5)
        self._mark = f"tactful transaction, {self._patience:g} s"
        # Queues swing between empty and huge, so statistics mislead the planner; every query here has an index.
        # The timeout frees the locks of a process that stalls.
        begin = (
            "BEGIN ISOLATION LEVEL {}; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;"
            "SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL enable_sort = off;"
            f"SET LOCAL jit = off; SET LOCAL idle_in_transaction_session_timeout = {int(self._patience * 1000)};"
            f"SET LOCAL application_name = '{self._mark}'"
        )
        self._begin = {"read": begin.format("REPEATABLE READ"), "write": begin.format("READ COMMITTED")}
        self._lenders: weakref.WeakSet[object] = weakref.WeakSet()
        self._installation: str | None = None
        self._clock_offset = 0.0
        self._next_clock_check = self._next_hint = 0.0

    def _connect(self) -> Connection:
        # No prepared statements: a pooler loses them, and a plan made for an empty queue ruins a full one.
        return psycopg.connect(**self._options, autocommit=True, prepare_threshold=None, client_encoding="utf8")

    def prepare(self) -> None:
        super().prepare()
        self._installation = self._run("read", lambda tx: meta.get(tx, "installation"))

    def _run(self, mode: Mode, work: Callable[[Transaction], T]) -> T:
        try:
            for _ in range(_TRIES - 1):
                with suppress(DeadlockDetected, SerializationFailure, _LostBeforeCommit):
                    return self._try(mode, work)
            return self._try(mode, work)
        except psycopg.Error as error:
            raise _storage_error(error) from None

    def _try(self, mode: Mode, work: Callable[[Transaction], T]) -> T:
        connection = self._pool.take()
        try:
            try:
                if time.monotonic() > self._next_clock_check:
                    self._check_clock(connection)
                if mode != "statement":
                    connection.execute(self._begin[mode])
                result = work(PostgresTransaction(connection))
            except psycopg.Error as error:
                if connection.broken:
                    raise _LostBeforeCommit(str(error)) from None
                raise
            connection.commit()
            return result
        except BaseException:
            with suppress(psycopg.Error):
                connection.rollback()
            raise
        finally:
            self._pool.give_back(connection, broken=connection.closed)

    def borrow(self, connection: object, work: Callable[[Transaction], T]) -> T:
        tx: PostgresTransaction
        if isinstance(connection, Awaiting) and isinstance(connection.connection, psycopg.AsyncConnection):
            tx, connection = AwaitingTransaction(connection), connection.connection
        elif isinstance(connection, psycopg.Connection):
            tx = PostgresTransaction(connection)
        else:
            raise InvalidInput("is not a psycopg 3 connection to Tactful's PostgreSQL database", "connection")
        if self._installation is None:
            self.prepare()
        try:
            if connection not in self._lenders:
                if not tx.has_table("tactful_meta") or meta.get(tx, "installation") != self._installation:
                    raise InvalidInput("is to another database than the one Tactful is set to use", "connection")
                self._lenders.add(connection)
            commits_each = connection.autocommit and connection.info.transaction_status == TransactionStatus.IDLE
            return tx.atomically(work) if commits_each else work(tx)
        except psycopg.Error as error:
            raise _storage_error(error) from None

    def now(self) -> float:
        if not self._next_clock_check:
            self._run("statement", lambda tx: None)
        return time.time() + self._clock_offset

    def _check_clock(self, connection: Connection) -> None:
        samples = []
        for _ in range(3):
            before = time.time()
            theirs = PostgresTransaction(connection).value("SELECT date_part('epoch', clock_timestamp())")
            trip = time.time() - before
            samples.append((trip, theirs - before - trip / 2))
        trip, offset = min(samples)
        # Within the error of measuring, clocks agree; keeping the old offset keeps time from stepping back.
        if abs(offset - self._clock_offset) > trip:
            self._clock_offset = offset
        self._next_clock_check = time.monotonic() + _CLOCK_CHECK_PAUSE

    def hint(self) -> None:
        # Spaced out, and outside the transaction, because NOTIFY makes commits queue up.
        if (now := time.monotonic()) > self._next_hint:
            self._next_hint = now + _HINT_PAUSE
            with suppress(StorageError):
                self._run("statement", lambda tx: tx.run("NOTIFY tactful"))

    def watch(self, stop: threading.Event, on_change: Callable[[], None]) -> None:
        try:
            with self._connect() as connection:
                connection.execute("LISTEN tactful")
                while not stop.is_set():
                    if list(connection.notifies(timeout=0.25, stop_after=1)):
                        on_change()
                        stop.wait(_HINT_PAUSE * 1.2)  # for the writes that followed without a hint
                        on_change()
        except psycopg.Error as error:
            raise _storage_error(error) from None

    def end_stalled(self) -> None:
        # The server's own timeout misses a client that froze in the middle of a statement or of its answer.
        try:
            connection = self._warden.take()
            try:
                PostgresTransaction(connection).rows(_END_STALLED, self._mark, self._patience)
            finally:
                self._warden.give_back(connection, broken=connection.closed)
        except psycopg.Error as error:
            raise _storage_error(error) from None

    def close(self) -> None:
        self._pool.close()
        self._warden.close()


class _LostBeforeCommit(psycopg.OperationalError):
    """Nothing was stored, so the work can run again on a new connection."""


def _storage_error(error: psycopg.Error) -> StorageError:
    # Only the first line: the details may quote a row's content.
    return StorageError("PostgreSQL: " + str(error).partition("\n")[0])
