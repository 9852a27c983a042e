"""Each provider's health and pace, which all workers share."""

from collections.abc import Iterable

from msgspec.structs import astuple

from tactful.model.provider import ProviderState
from tactful.store.drivers.transaction import Transaction

_COLUMNS = ", ".join(ProviderState.__struct_fields__)
_UPSERT = "(channel, position) DO UPDATE SET " + ", ".join(
    f"{name} = excluded.{name}" for name in ProviderState.__struct_fields__[2:]
)


def load(tx: Transaction) -> list[ProviderState]:
    """Only providers that have ever had a rate or trouble are stored."""
    return [ProviderState(*row) for row in tx.rows(f"SELECT {_COLUMNS} FROM tactful_providers")]


def of_channel(stored: Iterable[ProviderState], channel: str, count: int) -> list[ProviderState]:
    found = {each.position: each for each in stored if each.channel == channel}
    return [found.get(position) or ProviderState(channel, position) for position in range(count)]


def lock(tx: Transaction, channel: str, count: int, *, wait: bool = True) -> list[ProviderState] | None:
    """`None` if another worker has them. One who waits holds no recipient's lock yet, or could deadlock."""
    return of_channel(load(tx), channel, count) if tx.lock(f"providers {channel}", wait=wait) else None


def save(tx: Transaction, providers: Iterable[ProviderState]) -> None:
    tx.insert("tactful_providers", _COLUMNS, list(map(astuple, providers)), _UPSERT)


def probe_at_once(tx: Transaction, channel: str | None = None) -> None:
    """This takes the workers' lock, or a worker that had just loaded the states would save the old time again."""
    for name in sorted({each.channel for each in load(tx) if each.state != "up" and channel in (None, each.channel)}):
        tx.lock(f"providers {name}")
        tx.run("UPDATE tactful_providers SET next_probe = 0 WHERE state <> 'up' AND channel = ?", name)
