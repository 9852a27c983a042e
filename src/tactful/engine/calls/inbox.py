"""A recipient's inbox, and their marks on it."""

from msgspec.structs import asdict

from tactful.config.settings import Settings
from tactful.content.items import item_of
from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.planning import plans
from tactful.engine.planning.ahead import fan_out_ahead
from tactful.model.calls.people import Mark
from tactful.model.calls.queries import InboxQuery
from tactful.model.results import InboxItem, InboxPage
from tactful.model.times import optional_time
from tactful.store.reports import inbox as stored
from tactful.store.tables import notifications, recipients
from tactful.store.tables.notifications import Addressed


def inbox(engine: Engine, query: InboxQuery) -> InboxPage:
    fan_out_ahead(engine, [query.id])
    return engine.read(_page, query)


def mark(engine: Engine, call: Mark) -> int:
    """Returns how many notifications changed."""
    fan_out_ahead(engine, [call.id])
    count, rest = engine.write(_mark, call)
    plans.review_rest(engine, rest)
    return count


def inbox_item(shelved: stored.Shelved, settings: Settings) -> InboxItem:
    fields = asdict(item_of(shelved.id, shelved.event, settings))
    return InboxItem(**fields, read_at=optional_time(shelved.read_at), pinned=shelved.pinned)


def _page(work: UnitOfWork, query: InboxQuery) -> InboxPage:
    found = stored.page(work.tx, query)
    items = [inbox_item(each, work.settings) for each in found[: query.limit]]
    unread = stored.unread_counts(work.tx, [query.id])[query.id]
    return InboxPage(items, unread, items[-1].id if len(found) > query.limit else None)


def _mark(work: UnitOfWork, call: Mark) -> tuple[int, list[Addressed]]:
    recipients.hold(work.tx, [call.id])
    if not (ids := notifications.mark(work.tx, call, work.now)):
        return 0, []
    recipients.note_inbox_change(work.tx, [call.id])
    work.wakes = True
    return len(ids), plans.review_some(work, [(call.id, id) for id in ids]) if call.state == "read" else []
