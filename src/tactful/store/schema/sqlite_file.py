"""Upgrading a SQLite file over a connection of its own, since the driver's are set up for small transactions."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from tactful.model.errors import StorageError
from tactful.store import schema
from tactful.store.drivers.sqlite_sql import SQLiteTransaction

# Each look at a page searches the whole WAL, so beyond this size a rollback journal is quicker.
LARGE_FILE = 2**30
_PATIENCE = 3600.0  # for another process's upgrade
_SETTINGS = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = FILE"


def upgrade_if_old(file: Path) -> None:
    """Waits while another process upgrades the file. It leaves one that is missing, empty or current alone."""
    if not file.exists():
        return
    try:
        with closing(sqlite3.connect(file, timeout=_PATIENCE, isolation_level=None)) as connection:
            tx = SQLiteTransaction(connection)
            if 0 < schema.stored_format(tx) < schema.FORMAT:
                connection.executescript(_SETTINGS)
                if file.stat().st_size > LARGE_FILE:
                    _leave_wal(tx)  # the driver's next connection goes back to it
                tx.atomically(schema.migrate)
    except sqlite3.Error as error:
        raise StorageError(f"{file}: {error}") from error


def _leave_wal(tx: SQLiteTransaction) -> None:
    with suppress(sqlite3.OperationalError):  # another connection has the file open, and the WAL stays
        tx.rows("PRAGMA journal_mode = DELETE")
