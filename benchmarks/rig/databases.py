"""Databases of the benchmark's own. TACTFUL_TEST_POSTGRES names a server on which it may create some."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from benchmarks.rig.processes import RESULTS, stat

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


def server_pids(url: str) -> list[int]:
    """The PostgreSQL server's main process, if it runs on this machine."""
    if not url.startswith("postgres") or urlsplit(url).hostname not in ("127.0.0.1", "localhost"):
        return []
    with psycopg.connect(url) as connection:
        return [int(parent) for parent in stat(connection.info.backend_pid)[1:2]]
