"""The large database: for each of 100,000 people, 50 messages in history and 10 items waiting. Built once, and kept."""

import hashlib
import zlib
from datetime import UTC, datetime, timedelta
from importlib.resources import files

from benchmarks.options import Options
from benchmarks.support.cloning import fill
from benchmarks.support.databases import administer, url_of
from benchmarks.support.installation import installed
from benchmarks.support.peers import peers_python
from benchmarks.support.processes import RESULTS

HISTORY_EACH = 50
FOLDER = RESULTS / "large"
NAME = f"tactful_bench_large_{zlib.crc32(bytes(FOLDER)):x}"  # each checkout has its own


def population(options: Options) -> int:
    return options.scaled(100_000)


def large_database(store: str, options: Options) -> str:
    """Its URL. It is built again for another schema or scale, and before its digests come due."""
    url = url_of(NAME) if store == "postgres" else f"sqlite:///{FOLDER}/large.db"
    migrations = sorted((files("tactful.store.schema") / "migrations").iterdir(), key=lambda file: file.name)
    wanted = f"{population(options)} {hashlib.sha256(b''.join(file.read_bytes() for file in migrations)).hexdigest()}"
    stamp, stale = FOLDER / f"{store}.txt", datetime.now(UTC) - timedelta(days=4)
    if not (stamp.exists() and stamp.read_text() == wanted and stamp.stat().st_mtime > stale.timestamp()):
        print(f"  building the large database on {store}", flush=True)
        _remove(store)
        FOLDER.mkdir(parents=True, exist_ok=True)
        if store == "postgres":
            administer(f"CREATE DATABASE {NAME}")
        with installed(store, url) as empty:
            fill(empty, population(options), HISTORY_EACH, due=False)
        stamp.write_text(wanted)
    return url


def build_all(options: Options) -> None:
    peers_python()
    for store in options.stores:
        large_database(store, options)


def remove_all(options: Options) -> None:
    for store in options.stores:
        _remove(store)


def _remove(store: str) -> None:
    (FOLDER / f"{store}.txt").unlink(missing_ok=True)
    if store == "postgres":
        administer(f"DROP DATABASE IF EXISTS {NAME} WITH (FORCE)")
    else:
        for file in FOLDER.glob("large.db*"):
            file.unlink()
