"""The console's logs: events and their fates, messages, failures and tasks."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, get_args

from starlette.responses import Response

from tactful.engine.calls.reports import task_report
from tactful.model.calls.queries import Lookup
from tactful.model.errors import NotFound
from tactful.model.ids import message_number
from tactful.model.input import shown
from tactful.model.words import MessageState
from tactful.server.pages.visit import Visit
from tactful.store.drivers.transaction import Transaction
from tactful.store.reports import backlog, browsing
from tactful.store.tables import events as stored_events
from tactful.store.tables import tasks as stored_tasks

_PAGE = 50
_RECIPIENTS_PER_PAGE = 20


def find(visit: Visit) -> Response:
    """Takes the id of an event or a message, or else of a recipient."""
    if not (id := visit.query.get("id")):
        return visit.redirect("console")
    if number := message_number(id):
        for message in visit.app.messages(cursor=str(number + 1), limit=1).items:
            if message.id == id:
                return visit.redirect("console/event", id=message.event, to=message.recipient)
        raise NotFound(f"no message has the id {shown(id)}")
    return visit.redirect("console/event" if id.startswith("evt_") else "console/recipient", id=id)


def leaf(visit: Visit, read: Callable[[Transaction, str | None, int], Sequence[Any]]) -> tuple[Sequence[Any], Any]:
    """One page of things that are ordered by `id`, and the cursor of the next."""
    cursor = Lookup.parse({"id": visit.query["cursor"]}).id if "cursor" in visit.query else None
    found = visit.app.engine.read(lambda work: read(work.tx, cursor, _PAGE + 1))
    return found[:_PAGE], found[_PAGE - 1].id if len(found) > _PAGE else None


def events(visit: Visit) -> Response:
    found, cursor = leaf(visit, browsing.newest_events)
    return visit.page("console/events.html", events=found, cursor=cursor)


def event(visit: Visit) -> Response:
    query = visit.query
    told = visit.app.explain(
        query.get("id", ""), to=query.get("to"), cursor=query.get("cursor"), limit=_RECIPIENTS_PER_PAGE
    )
    stored = visit.app.engine.read(lambda work: stored_events.load(work.tx, [told.id]))
    timelines = {
        recipient: sorted(fates, key=lambda fate: max(fate.time or told.accepted_at, told.accepted_at))
        for recipient, fates in groupby(told.fates, key=lambda fate: fate.recipient)
    }
    return visit.page("console/event.html", told=told, event=stored.get(told.id), timelines=timelines)


def messages(visit: Visit) -> Response:
    filters: dict[str, Any] = {name: visit.query.get(name) for name in ("state", "channel", "recipient", "cursor")}
    return visit.page("console/messages.html", page=visit.app.messages(**filters), states=get_args(MessageState))


def failed(visit: Visit) -> Response:
    page = visit.app.messages(state="failed", channel=visit.query.get("channel"), cursor=visit.query.get("cursor"))
    count = visit.app.engine.read(lambda work: backlog.failed(work.tx))
    return visit.page("console/failed.html", page=page, count=count)


def retry(visit: Visit) -> Response:
    channel = visit.form.get("channel") or None
    count = visit.app.retry(None if "all" in visit.form else visit.form.get("id", ""), channel=channel)
    return visit.redirect("console/failed", channel=channel, retried=count)


def tasks(visit: Visit) -> Response:
    found, cursor = leaf(visit, stored_tasks.newest)
    return visit.page("console/tasks.html", tasks=list(map(task_report, found)), cursor=cursor)
