"""Connections, transactions and the two dialects of SQL."""

from typing import TYPE_CHECKING

from tactful.model.errors import MissingExtra

if TYPE_CHECKING:
    from tactful.store.drivers.database import Database


def open_database(url: str, lease: float, *, durable: bool = True) -> "Database":
    """Connects to nothing yet. Only a throw-away database may give up `durable`."""
    if url.startswith("sqlite:///"):
        from tactful.store.drivers.sqlite import SQLite

        return SQLite(url.removeprefix("sqlite:///"), durable)
    try:
        from tactful.store.drivers.postgres import Postgres
    except ImportError:
        raise MissingExtra("PostgreSQL", "postgres") from None
    return Postgres(url, lease)
