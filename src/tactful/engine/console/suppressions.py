"""Suppressions with their keys, by which the console lifts even one whose address it may not show."""

from contextlib import suppress

from tactful.engine.calls.delivery import reported_address
from tactful.engine.console.browsing import PAGE, Page, page_of
from tactful.engine.core import UnitOfWork
from tactful.model.calls.queries import SuppressionsQuery
from tactful.model.errors import InvalidInput
from tactful.model.recipient import Address
from tactful.store.tables import suppressions
from tactful.store.tables.suppressions import SuppressionRow


def listed(work: UnitOfWork, query: SuppressionsQuery) -> Page[SuppressionRow]:
    keys = None if query.address is None else _keys_on_any_channel(work, query.address)
    rows = suppressions.page(work.tx, query.channel, keys, query.cursor or "", PAGE + 1)
    shown = page_of(list(dict.fromkeys(row.key for row in rows)), str)
    return Page([row for row in rows if row.key in shown.items], shown.cursor)


def against(work: UnitOfWork, channel: str, address: Address) -> list[SuppressionRow]:
    return suppressions.page(work.tx, None, [_key(work, channel, address)], "", 1)


def lift(work: UnitOfWork, key: str) -> bool:
    """Returns whether the address was suppressed."""
    return bool(suppressions.lift(work.tx, key))


def _key(work: UnitOfWork, channel: str, address: Address) -> str:
    return work.keyed_hash(channel, work.settings.channels[channel].identify(address))


def _keys_on_any_channel(work: UnitOfWork, typed: str) -> list[str]:
    keys = []
    for channel, table in work.settings.channels.items():
        with suppress(InvalidInput):
            keys.append(_key(work, channel, reported_address(table, typed)))
    return keys
