"""Databases of the benchmark's own. TACTFUL_TEST_POSTGRES names a server on which it may create some."""

import os
import sqlite3
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from benchmarks.support.processes import RESULTS, Failed, stat

SERVER = os.environ.get("TACTFUL_TEST_POSTGRES", "postgresql://postgres@127.0.0.1:5432/postgres")
NAMES = {"sqlite": "SQLite", "postgres": "PostgreSQL", "redis": "Redis", "none": "none"}


def administer(sql: str, server: str = SERVER) -> list[tuple]:
    with psycopg.connect(server, autocommit=True) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else []


def url_of(name: str, server: str = SERVER) -> str:
    return urlsplit(server)._replace(path=f"/{name}").geturl()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Not in /tmp, which may be memory, where a sync costs nothing."""
    RESULTS.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=RESULTS) as folder:
        yield Path(folder)


@contextmanager
def empty_database(kind: str, folder: Path, server: str = SERVER) -> Iterator[str]:
    """Its URL. Other kinds get a SQLite file, which they are free to ignore."""
    if kind != "postgres":
        yield f"sqlite:///{folder}/bench.db"
        return
    name = f"tactful_bench_{uuid.uuid4().hex[:12]}"
    administer(f"CREATE DATABASE {name}", server)
    try:
        yield url_of(name, server)
    finally:
        administer(f"DROP DATABASE {name} WITH (FORCE)", server)


def connect(url: str) -> closing[sqlite3.Connection | psycopg.Connection]:
    """A plain connection in autocommit, for what no public call tells."""
    if url.startswith("sqlite"):
        return closing(sqlite3.connect(url.removeprefix("sqlite:///"), isolation_level=None, timeout=60))
    return closing(psycopg.connect(url, autocommit=True, prepare_threshold=None))


def has_pending(connection: sqlite3.Connection | psycopg.Connection) -> bool:
    """Whether any event is still to be fanned out."""
    return bool(connection.execute("SELECT 1 FROM tactful_pending LIMIT 1").fetchall())


def count_events(url: str) -> int:
    with connect(url) as connection:
        return connection.execute("SELECT count(*) FROM tactful_events").fetchall()[0][0]


def wait_for_fan_out(url: str, pause: float = 0.01) -> None:
    deadline = time.monotonic() + 600
    with connect(url) as connection:
        while has_pending(connection):
            if time.monotonic() > deadline:
                raise Failed("some events were never fanned out")
            time.sleep(pause)


def backend_pids(url: str) -> list[int]:
    """The PostgreSQL processes that serve this database, if they run on this machine."""
    others = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    return [pid for (pid,) in administer(others, url)] if _is_local_server(url) else []


def server_pids(url: str) -> list[int]:
    """The PostgreSQL server's main process, if it runs on this machine."""
    if not _is_local_server(url):
        return []
    with psycopg.connect(url) as connection:
        return [int(parent) for parent in stat(connection.info.backend_pid)[1:2]]


def _is_local_server(url: str) -> bool:
    return url.startswith("postgres") and urlsplit(url).hostname in ("127.0.0.1", "localhost")
