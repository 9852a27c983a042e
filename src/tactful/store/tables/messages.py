"""Loading messages for the planner, and writing back what it decided."""

from collections.abc import Collection
from functools import lru_cache

import msgspec

from tactful.model.event import NORMAL, URGENT
from tactful.model.queue import Lane, QueuedMessage
from tactful.store.drivers.transaction import Row, Transaction, to_json
from tactful.store.tables import jobs

_COLUMNS = f"{jobs.COLUMNS}, recipient, channel, lane, open, count, weight, oldest, newest, released, settled, template"
SELECT = f"SELECT {_COLUMNS} FROM tactful_messages m"

_CONTENTS = "open, count, weight, oldest, newest, released"
_NEW = f"id, created_at, recipient, channel, lane, priority, state, hold, due, attempts, not_before, {_CONTENTS}"

_lane_text = lru_cache(maxsize=1024)(to_json)


@lru_cache(maxsize=1024)
def _lane(text: str) -> Lane:
    return msgspec.json.decode(text, type=Lane)


def from_row(row: Row) -> QueuedMessage:
    message = QueuedMessage(*row)
    message.log = jobs.log_of(row[9])
    message.lane = _lane(row[12])
    message.settled = msgspec.json.decode(row[19]) if row[19] else []
    return message


def select(tx: Transaction, condition: str, *values: object) -> list[QueuedMessage]:
    return list(map(from_row, tx.rows(f"{SELECT} WHERE {condition}", *values)))


def with_ids(tx: Transaction, ids: Collection[int]) -> list[QueuedMessage]:
    return select(tx, "id IN ?", list(ids)) if ids else []


def open_for(tx: Transaction, recipients: Collection[str]) -> list[QueuedMessage]:
    return select(tx, "recipient IN ? AND open = 1", list(recipients)) if recipients else []


def waiting_for(tx: Transaction, recipients: Collection[str], *holds: str) -> list[QueuedMessage]:
    """Those that are not merely queued behind another; with `holds`, only those so held."""
    if not recipients:
        return []
    if holds:
        return select(tx, "recipient IN ? AND state = 'waiting' AND hold IN ?", list(recipients), list(holds))
    return select(tx, "recipient IN ? AND state = 'waiting'", list(recipients))


def unsent_ids(tx: Transaction, recipient: str) -> list[int]:
    sql = "SELECT id FROM tactful_messages WHERE recipient = ? AND state = '{}'"
    return tx.column(f"{sql.format('waiting')} UNION ALL {sql.format('queued')}", recipient, recipient)


def recipients_held_by(tx: Transaction, *holds: str) -> list[str]:
    sql = "SELECT DISTINCT recipient FROM tactful_messages WHERE state = 'waiting' AND hold IN ?"
    return tx.column(sql, list(holds))


def _contents(message: QueuedMessage) -> Row:
    m = message
    return int(m.open), m.count, m.weight, m.oldest, m.newest, int(m.released)


def add(tx: Transaction, new: list[QueuedMessage]) -> None:
    """Gives each its id."""
    rows = []
    for m, id in zip(new, tx.next_ids(len(new)) if new else (), strict=True):
        m.id = id
        place = m.recipient, m.channel, _lane_text(m.lane), URGENT if m.lane.kind == "urgent" else NORMAL
        rows.append((id, m.created_at, *place, m.state, m.hold, m.due, m.attempts, m.not_before, *_contents(m)))
    tx.insert(jobs.MESSAGES, _NEW, rows)


def update(tx: Transaction, changed: list[QueuedMessage]) -> None:
    rows = [(*jobs.progress(each), each.attempts, *_contents(each), each.id) for each in changed]
    tx.update(jobs.MESSAGES, f"{jobs.PROGRESS}, attempts, {_CONTENTS}", "id", rows)


def record(tx: Transaction, attempted: list[QueuedMessage]) -> int:
    own = [(to_json(each.settled) if each.settled else None, each.template, each.count) for each in attempted]
    return jobs.record(tx, jobs.MESSAGES, attempted, "settled, template, count", own)


def delete(tx: Transaction, ids: list[int]) -> None:
    if ids:
        tx.run("DELETE FROM tactful_messages WHERE id IN ?", ids)
