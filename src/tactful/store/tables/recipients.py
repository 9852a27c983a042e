"""Recipients, and the lock on each that whoever changes their messages must hold."""

from collections.abc import Collection, Iterable

import msgspec

from tactful.model.recipient import Recipient
from tactful.store.drivers.transaction import Transaction, to_json

_decode = msgspec.json.Decoder(Recipient).decode
_SELECT = "SELECT id, profile FROM tactful_recipients r WHERE id IN ?"


def from_row(id: str, profile: str | None) -> Recipient:
    return _decode(profile) if profile else Recipient(id)


def described(tx: Transaction, id: str) -> Recipient | None:
    profile = tx.value("SELECT profile FROM tactful_recipients WHERE id = ?", id)
    return _decode(profile) if profile else None


def load(tx: Transaction, ids: list[str]) -> dict[str, Recipient]:
    profiles: dict[str, str | None] = dict(tx.rows(_SELECT, ids))
    return {id: from_row(id, profiles.get(id)) for id in ids}


def lock(tx: Transaction, ids: Collection[str]) -> dict[str, Recipient]:
    """Locks in the order of ids, against deadlocks. An unknown id gets a bare row to hold its lock."""
    locked: dict[str, Recipient] = {}
    missing = sorted(ids)
    while missing:
        for id, profile in tx.rows(f"{_SELECT} ORDER BY id{tx.locking('r')}", missing):
            locked[id] = from_row(id, profile)
        missing = [id for id in missing if id not in locked]
        if tx.insert("tactful_recipients", "id", [(id,) for id in missing], "DO NOTHING") == len(missing):
            return locked | {id: Recipient(id) for id in missing}
    return locked


def hold(tx: Transaction, ids: Collection[str]) -> None:
    """Locks without reading."""
    if clause := tx.locking("r"):
        sql = f"SELECT count(*) FROM (SELECT FROM tactful_recipients r WHERE id IN ? ORDER BY id{clause}) held"
        tx.rows(sql, list(ids))


def save(tx: Transaction, recipients: Iterable[Recipient]) -> None:
    tx.update("tactful_recipients", "profile", "id", [(to_json(each), each.id) for each in recipients])


def note_inbox_change(tx: Transaction, ids: Collection[str]) -> None:
    tx.run("UPDATE tactful_recipients SET revision = revision + 1 WHERE id IN ?", list(ids))
