"""Presence that follows from a recipient's open pages.

A tab that goes leaves a stand-in for a while, since its page may come back. Only the stand-in's end makes them offline.
"""

from collections.abc import Collection

from tactful.engine.calls.presence import change_presence, presences
from tactful.engine.core import UnitOfWork
from tactful.model.words import Presence
from tactful.store.tables import recipients, tabs
from tactful.store.tables.tabs import TabKey

LIFE = 20.0  # of a tab whose server stops renewing it
GRACE = 3.0  # of a closed one, so that a reload or a link is no absence
# A tab that expires unclosed has lost its server. These count from when that is noticed, which may be at a restart.
TIME_TO_RECONNECT = 8.0
TIME_TO_RECONNECT_IF_BUSY = 600.0  # the application would not know that it has to say so again
_STAND_IN = ""  # an id that no real tab can have
_EXPIRED_AT_ONCE = 2000


def open_tabs(work: UnitOfWork, opened: dict[TabKey, bool]) -> None:
    """Takes whether each is visible."""
    ids = _owners(opened)
    recipients.lock(work.tx, ids)
    tabs.put(work.tx, opened, work.now + LIFE)
    tabs.set_expiry(work.tx, [(id, _STAND_IN) for id in ids], work.now + GRACE)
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
    # Locking would bring back an erased recipient, who has no tabs left.
    if ids := sorted(_owners(tabs.of_recipients(work.tx, _owners(keys)))):
        recipients.lock(work.tx, ids)
        tabs.set_expiry(work.tx, keys, work.now)
        tabs.put(work.tx, _remove_expired(work, ids), work.now + GRACE)


def expire_tabs(work: UnitOfWork) -> None:
    """Forgets the tabs that were closed or whose server died. Any node may call it, at any time."""
    if ids := tabs.with_expired(work.tx, work.now, _EXPIRED_AT_ONCE):
        recipients.lock(work.tx, ids)
        stand_ins = _remove_expired(work, ids)
        awaited = _owners(stand_ins) - _owners(tabs.of_recipients(work.tx, ids))
        busy = {id for id, presence in presences(work, list(awaited)).items() if presence == "busy"}
        for some, seconds in (awaited - busy, TIME_TO_RECONNECT), (busy, TIME_TO_RECONNECT_IF_BUSY):
            tabs.put(work.tx, {key: stand_ins[key] for key in stand_ins if key[0] in some}, work.now + seconds)
        _follow_tabs(work, set(ids) - awaited)


def _remove_expired(work: UnitOfWork, ids: list[str]) -> dict[TabKey, bool]:
    """Returns a stand-in for each recipient who lost real tabs, which is visible if any of those was."""
    before = tabs.of_recipients(work.tx, ids)
    tabs.remove_expired(work.tx, ids, work.now)
    stand_ins: dict[TabKey, bool] = {}
    for id, tab in before.keys() - tabs.of_recipients(work.tx, ids).keys():
        if tab != _STAND_IN:
            stand_ins[id, _STAND_IN] = before[id, tab] or stand_ins.get((id, _STAND_IN), False)
    return stand_ins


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
