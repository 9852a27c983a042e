"""The latest that providers have reported of messages at their addresses."""

from collections.abc import Collection
from typing import NamedTuple

from tactful.store.drivers.transaction import Transaction

# A status only moves forward in this order, so reports may repeat and come in any order.
STATUSES = ("undelivered", "delivered", "bounced", "complained")


class ReportRow(NamedTuple):
    """What is known of one message at one address."""

    message: int
    address: str
    status: str
    at: float
    detail: str | None


_COLUMNS = ", ".join(ReportRow._fields)
_RANK = "CASE {}.status " + " ".join(f"WHEN '{each}' THEN {rank}" for rank, each in enumerate(STATUSES)) + " END"
_UPSERT = (
    "(message, address) DO UPDATE SET status = excluded.status, at = excluded.at, detail = excluded.detail "
    f"WHERE {_RANK.format('excluded')} > {_RANK.format('tactful_reports')}"
)


def load(tx: Transaction, messages: Collection[int]) -> dict[tuple[int, str], ReportRow]:
    rows = tx.rows(f"SELECT {_COLUMNS} FROM tactful_reports WHERE message IN ?", list(messages)) if messages else []
    return {(each.message, each.address): each for each in map(ReportRow._make, rows)}


def save(tx: Transaction, rows: Collection[ReportRow]) -> None:
    """No two are for the same message and address."""
    tx.insert("tactful_reports", _COLUMNS, sorted(rows, key=lambda row: row[:2]), _UPSERT)
