"""Migrations: numbered SQL files, each with an optional part for one dialect."""

import os
from pathlib import Path
from string import Template

from tactful.model.errors import StorageError
from tactful.store.drivers.transaction import Transaction
from tactful.store.tables import meta

MIGRATIONS = ("0001_initial",)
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
    for name in MIGRATIONS[stored_format(tx) :]:
        for file in (f"{name}.sql", f"{name}.{tx.dialect}.sql"):
            if (path := Path(__file__).with_name("migrations") / file).exists():
                tx.run_script(Template(path.read_text("utf-8")).safe_substitute(tx.schema_words))
    meta.put(tx, "format", str(FORMAT))
    meta.keep(tx, "installation", os.urandom(8).hex())
