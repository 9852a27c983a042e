"""Removing all that is stored about one recipient."""

import msgspec

from tactful.model.event import Content
from tactful.store.drivers.transaction import Transaction, to_json
from tactful.store.reports.history import MESSAGES_OF_RECIPIENT
from tactful.store.tables.pending import INDEXED

_PAGE = 200


def events_naming(tx: Transaction, id: str) -> list[str]:
    """A scan, for a transaction that blocks nobody. It also finds events that never notified them."""
    pattern = to_json(id).replace("!", "!!").replace("%", "!%").replace("_", "!_")
    return tx.column("SELECT id FROM tactful_events WHERE audience || content LIKE ? ESCAPE '!'", f"%{pattern}%")


def erase(tx: Transaction, id: str, events: list[str]) -> None:
    tx.run(f"DELETE FROM tactful_messages WHERE id IN ({MESSAGES_OF_RECIPIENT})", id)
    tx.run(
        "DELETE FROM tactful_items WHERE notification IN (SELECT id FROM tactful_notifications WHERE recipient = ?)",
        id,
    )
    for table in ("tactful_notifications", "tactful_memberships", "tactful_tabs"):
        tx.run(f"DELETE FROM {table} WHERE recipient = ?", id)
    tx.run(f"DELETE FROM tactful_pending WHERE {INDEXED} AND target = ?", id)
    tx.run("DELETE FROM tactful_recipients WHERE id = ?", id)
    for start in range(0, len(events), _PAGE):
        _strike_from_events(tx, id, events[start : start + _PAGE])


def _strike_from_events(tx: Transaction, id: str, events: list[str]) -> None:
    """Deletes the events that were for them alone, and takes their id and addresses out of the rest."""
    theirs, shared = [], []
    for event, audience, document in tx.rows("SELECT id, audience, content FROM tactful_events WHERE id IN ?", events):
        targets, content = msgspec.json.decode(audience), msgspec.json.decode(document, type=Content)
        if targets == [id]:
            theirs.append((event,))
        elif id in (*targets, content.actor, *content.mentions):
            content.actor = None if content.actor == id else content.actor
            content.mentions = [each for each in content.mentions if each != id]
            if content.addressee == id:
                content.addressee, content.addresses = None, {}
            shared.append((to_json([each for each in targets if each != id]), to_json(content), event))
    tx.update("tactful_events", "audience, content", "id", shared)
    tx.delete("tactful_events", "id", theirs)
