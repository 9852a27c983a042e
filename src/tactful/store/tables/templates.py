"""Pushed versions of templates. Rows are only ever added."""

import msgspec

from tactful.model.message import TemplateVersion
from tactful.store.drivers.transaction import Transaction, to_json


def count(tx: Transaction) -> int:
    return int(tx.value("SELECT count(*) FROM tactful_templates"))


def load(tx: Transaction) -> list[TemplateVersion]:
    rows = tx.rows("SELECT name, version, files, pushed_at FROM tactful_templates ORDER BY name, version")
    return [TemplateVersion(name, version, msgspec.json.decode(files), at) for name, version, files, at in rows]


def lock(tx: Transaction) -> None:
    tx.lock("templates")


def add(tx: Transaction, versions: list[TemplateVersion]) -> None:
    rows = [(each.name, each.version, to_json(each.files), each.pushed_at) for each in versions]
    tx.insert("tactful_templates", "name, version, files, pushed_at", rows)
