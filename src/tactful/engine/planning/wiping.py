"""Wiping the content of sensitive events as soon as nothing needs it."""

from tactful.engine.core import Engine, UnitOfWork
from tactful.store.tables import events, pending, queue

_AT_ONCE = 2000


def wipe_spent(work: UnitOfWork, ids: list[int] | None = None) -> None:
    """Among these events or all, wipes those that have expired, or have nobody left to reach and no message."""
    tx = work.tx
    if not (expiries := events.unwiped(tx, ids, _AT_ONCE)):
        return
    expired = {id for id, expiry in expiries.items() if expiry <= work.now}
    needed = pending.unfinished(tx, list(expiries)) | queue.with_sensitive(tx, list(expiries))
    loaded = events.load(tx, expired | (expiries.keys() - needed))
    # Under staging, the console shows a message until it expires.
    spent = [event for id, event in loaded.items() if id in expired or not event.content.staged]
    events.wipe(tx, spent)
    work.wiped |= bool(spent)


def wipe_if_any(engine: Engine) -> None:
    """Reads first, so that an installation with no sensitive content writes nothing."""
    if engine.read(lambda work: events.has_unwiped(work.tx)):
        engine.write(wipe_spent)
