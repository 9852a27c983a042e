"""Migrations: numbered SQL files, each with an optional part for one dialect."""

import os
from pathlib import Path
from string import Template

from tactful.model.errors import StorageError
from tactful.store.drivers.transaction import Transaction
from tactful.store.tables import meta

MIGRATIONS = ("0001_initial", "0002_queue_and_history")
FORMAT = len(MIGRATIONS)


def stored_format(tx: Transaction) -> int:
    stored = int(meta.get(tx, "format") or 0) if tx.has_table("tactful_meta") else 0
    if stored > FORMAT:
        raise StorageError(
            f"the database has format {stored}, from a newer Tactful; this one reads up to {FORMAT}. Upgrade it"
        )
    return stored


def is_current(tx: Transaction) -> bool:
    return stored_format(tx) == FORMAT


def migrate(tx: Transaction) -> None:
    tx.lock("migrate")  # several processes may start at once
    if stored_format(tx) == 1:
        raise StorageError("the database has format 1, whose migration is not written yet")
    for name in MIGRATIONS[stored_format(tx) :]:
        if name != MIGRATIONS[0]:
            for table in (
                "events",
                "pending",
                "recipients",
                "memberships",
                "notifications",
                "items",
                "messages",
                "feeds",
                "rates",
            ):
                tx.run(f"DROP TABLE tactful_{table}")
        for file in (f"{name}.sql", f"{name}.{tx.dialect}.sql"):
            if (path := Path(__file__).with_name("migrations") / file).exists():
                tx.run_script(Template(path.read_text("utf-8")).safe_substitute(tx.schema_words))
    meta.put(tx, "format", str(FORMAT))
    meta.keep(tx, "installation", os.urandom(8).hex())
    meta.keep(tx, meta.HASHING_SECRET, os.urandom(32).hex())
