"""Accepting events: one insert, and no other I/O."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from tactful.config.settings import Settings
from tactful.engine.calls.checks import checked_addresses
from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.documents import as_json
from tactful.model.calls.events import Notify
from tactful.model.errors import InvalidInput, KeyConflict
from tactful.model.event import BULK, NORMAL, SILENT, URGENT, Content, new_id
from tactful.model.input import shown
from tactful.model.message import Attachment
from tactful.model.names import GROUP_PREFIX
from tactful.model.results import Receipt
from tactful.store.drivers.lending import driver_connection
from tactful.store.drivers.transaction import Transaction, to_json
from tactful.store.tables import events
from tactful.store.tables.events import NewEvent

_LARGE_AUDIENCE = 1000


def notify(engine: Engine, call: Notify, connection: object = None) -> Receipt:
    try:
        return notify_many(engine, [call], connection)[0]
    except InvalidInput as error:
        raise error.at(None) from None


def notify_many(engine: Engine, calls: Sequence[Notify], connection: object = None) -> list[Receipt]:
    """All or nothing."""
    rows = prepare(engine.settings, calls, engine.now())
    if connection is not None:
        return engine.database.borrow(driver_connection(connection), lambda tx: _store(tx, rows))
    return engine.run("statement" if len(rows) == 1 else "write", lambda work: accept(work, rows))


def accept(work: UnitOfWork, rows: list[NewEvent]) -> list[Receipt]:
    work.wakes = True
    return _store(work.tx, rows)


def prepare(settings: Settings, calls: Sequence[Notify], now: float, from_feed: bool = False) -> list[NewEvent]:
    stem, rows = new_id("evt"), []
    for position, call in enumerate(calls):
        try:
            rows.append(_row(settings, call, f"{stem}{position:05x}", now, from_feed))
        except InvalidInput as error:
            raise error.at(position) from None
    return rows


def fingerprint(audience: list[str]) -> str:
    return hashlib.blake2b(to_json(sorted(audience)).encode(), digest_size=16).hexdigest()


def _row(settings: Settings, call: Notify, id: str, now: float, from_feed: bool) -> NewEvent:
    topic = settings.topics.get(call.topic)
    audience = list(dict.fromkeys(call.to + topic.copy_to)) if topic.copy_to and not topic.mandatory else call.to
    content = _encoded(_content(settings, call, from_feed))
    attachments = None
    if call.attachments:
        attachments = to_json([Attachment(a.filename, a.media_type(), a.content) for a in call.attachments])
    is_urgent = topic.mandatory or call.severity == "critical"
    priority = URGENT if is_urgent else NORMAL if len(audience) <= _LARGE_AUDIENCE else BULK
    return NewEvent(
        id,
        call.topic,
        call.key,
        id if from_feed else "",
        call.thread,
        now,
        max(now, call.send_at.timestamp()) if call.send_at else now,
        SILENT if settings.off else priority,
        len(content) + len(attachments or ""),
        call.key and fingerprint(call.to),
        content.decode(),
        to_json(audience),
        attachments,
    )


def _content(settings: Settings, call: Notify, from_feed: bool) -> Content:
    content = Content(
        call.title,
        call.body,
        call.link,
        call.data or {},
        call.actor,
        call.mentions or [],
        call.severity or "info",
        call.pinned,
        call.expires_at.timestamp() if call.expires_at else None,
        call.sender,
        call.reply_to,
        has_attachments=bool(call.attachments),
        from_feed=from_feed,
        silent=settings.off,
    )
    if call.addresses:
        if len(call.to) != 1 or call.to[0].startswith(GROUP_PREFIX):
            raise InvalidInput("can be given only for an event with one recipient", "addresses")
        content.addresses, content.addressee = checked_addresses(settings, call.addresses), call.to[0]
    return content


def _encoded(content: Content) -> bytes:
    try:
        return as_json(content, "data")
    except InvalidInput as error:
        # Blames the field that is wrong by itself, or else the largest.
        fields = ("title", "body", "link", "data", "mentions", "addresses")
        largest = max(fields, key=lambda name: len(as_json(getattr(content, name), name)))
        raise InvalidInput(error.cause, largest) from None


def _store(tx: Transaction, rows: list[NewEvent]) -> list[Receipt]:
    if events.add(tx, rows) == len(rows):
        return [Receipt(row.id) for row in rows]
    keys = defaultdict(list)
    for row in rows:
        if row.key and not row.key_slot:
            keys[row.topic].append(row.key)
    holders = {topic: events.key_holders(tx, topic, some) for topic, some in keys.items()}
    receipts = []
    for position, row in enumerate(rows):
        try:
            receipts.append(_receipt(tx, row, holders.get(row.topic, {})))
        except KeyConflict as error:
            if len(rows) > 1:  # a caller's own transaction may go on and commit
                events.take_back(tx, rows)
            raise error.at(position) from None
    return receipts


def _receipt(tx: Transaction, row: NewEvent, holders: dict[str, tuple[str, str]]) -> Receipt:
    if row.key is None or row.key_slot:
        return Receipt(row.id)
    if row.key not in holders:  # its holder was cancelled a moment ago
        return _store(tx, [row])[0]
    id, audience = holders[row.key]
    if audience != row.fingerprint:
        raise KeyConflict(f"{shown(row.key)} is already used in {row.topic} for another audience", "key")
    return Receipt(id, duplicate=id != row.id)
