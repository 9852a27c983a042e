"""Presence that follows from a recipient's open pages."""

from collections.abc import Collection

from tactful.engine.calls.presence import change_presence, presences
from tactful.engine.core import UnitOfWork
from tactful.model.words import Presence
from tactful.store.tables import recipients, tabs
from tactful.store.tables.tabs import TabKey

LIFE = 20.0  # of a tab whose server stops renewing it
GRACE = 3.0  # of a closed one, so that a reload or a link is no absence
_EXPIRED_AT_ONCE = 2000


def open_tabs(work: UnitOfWork, opened: dict[TabKey, bool]) -> None:
    """Takes whether each is visible."""
    ids = _owners(opened)
    recipients.lock(work.tx, ids)
    tabs.put(work.tx, opened, work.now + LIFE)
    _follow_tabs(work, ids)


def show_tab(work: UnitOfWork, key: TabKey, visible: bool) -> bool:
    """Returns whether the tab is open."""
    recipients.lock(work.tx, [key[0]])
    if is_open := tabs.set_visible(work.tx, key, visible):
        _follow_tabs(work, [key[0]])
    return is_open


def renew_tabs(work: UnitOfWork, keys: Collection[TabKey]) -> set[TabKey]:
    """Returns those that are gone: expired during an outage, or erased with their recipient."""
    if tabs.set_expiry(work.tx, keys, work.now + LIFE) == len(keys):
        return set()
    return set(keys).difference(tabs.of_recipients(work.tx, _owners(keys)))


def close_tabs(work: UnitOfWork, keys: Collection[TabKey]) -> None:
    tabs.set_expiry(work.tx, keys, work.now + GRACE)


def expire_tabs(work: UnitOfWork) -> None:
    """Forgets the tabs that were closed or whose server died. Any node may call it, at any time."""
    if ids := tabs.with_expired(work.tx, work.now, _EXPIRED_AT_ONCE):
        recipients.lock(work.tx, ids)
        tabs.remove_expired(work.tx, ids, work.now)
        _follow_tabs(work, ids)


def _follow_tabs(work: UnitOfWork, ids: Collection[str]) -> None:
    statuses: dict[str, Presence] = dict.fromkeys(ids, "offline")
    for (id, _), visible in tabs.of_recipients(work.tx, ids).items():
        statuses[id] = "online" if visible or statuses[id] == "online" else "away"
    for id, presence in presences(work, list(ids)).items():
        # Only the application knows when someone is busy, so that stands until they leave.
        if presence == statuses[id] or (presence == "busy" and statuses[id] != "offline"):
            del statuses[id]
    if statuses:
        change_presence(work, statuses)


def _owners(keys: Collection[TabKey]) -> set[str]:
    return {recipient for recipient, _ in keys}
