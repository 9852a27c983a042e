"""What is new in inboxes, for those who follow them live."""

from typing import NamedTuple

from tactful.store.drivers.transaction import Transaction
from tactful.store.reports.inbox import Shelved
from tactful.store.tables import events


class Head(NamedTuple):
    """It differs whenever the inbox does."""

    newest: int = 0
    revision: int = 0


class Arrival(NamedTuple):
    shelved: Shelved
    shelf: int
    verdicts: str


def heads(tx: Transaction, ids: list[str]) -> dict[str, Head]:
    rows = tx.rows(
        "SELECT r.id, (SELECT max(n.id) FROM tactful_notifications n WHERE n.recipient = r.id), r.revision "
        "FROM tactful_recipients r WHERE r.id IN ?",
        ids,
    )
    return dict.fromkeys(ids, Head()) | {id: Head(newest or 0, revision) for id, newest, revision in rows}


def between(tx: Transaction, recipient: str, after: int, through: int, limit: int) -> list[Arrival]:
    """Oldest first. One recipient's ids grow in the order of commit, so nothing can turn up behind `after`."""
    rows = tx.rows(
        f"SELECT n.id, n.read_at, n.pinned, n.shelf, n.verdicts, {events.COLUMNS} "
        "FROM tactful_notifications n JOIN tactful_events e ON e.id = n.event "
        "WHERE n.recipient = ? AND n.id > ? AND n.id <= ? AND n.cancelled_at IS NULL ORDER BY n.id LIMIT ?",
        recipient,
        after,
        through,
        limit,
    )
    return [Arrival(Shelved(row[0], row[1], bool(row[2]), events.from_row(row[5:])), *row[3:5]) for row in rows]
