"""The fate of one event, a page of recipients at a time."""

from tactful.engine.core import UnitOfWork
from tactful.engine.explain.fates import Fates
from tactful.engine.planning.ahead import names_of
from tactful.model.calls.queries import ExplainQuery
from tactful.model.errors import NotFound
from tactful.model.event import Event
from tactful.model.input import shown
from tactful.model.names import GROUP_PREFIX
from tactful.model.results import Explanation
from tactful.model.times import as_datetime, optional_time
from tactful.store.reports import history
from tactful.store.tables import events, groups, pending, recipients


def explain(work: UnitOfWork, query: ExplainQuery) -> Explanation:
    event = events.load(work.tx, [query.event_id]).get(query.event_id)
    if event is None:
        raise NotFound(f"no event has the id {shown(query.event_id)}")
    ids = _one(work, event, query.to) if query.to else _page(work, event, query.cursor or "", query.limit + 1)
    page = ids[: query.limit]
    told = history.told(work.tx, event.id, page)
    people = recipients.load(work.tx, page)
    return Explanation(
        id=event.id,
        topic=event.topic,
        title=event.title,
        accepted_at=as_datetime(event.at),
        cancelled_at=optional_time(event.cancelled_at),
        fates=[fate for id in page for fate in Fates(work, event, people[id]).of(told.get(id))],
        cursor=page[-1] if len(ids) > query.limit else None,
    )


def _unreached(work: UnitOfWork, event: Event) -> list[str]:
    """The ids and groups that may mean somebody who has no notification."""
    if event.cancelled_at:
        return history.audience_of(work.tx, event.id)
    targets = [each.target for each in pending.of_event(work.tx, event)]
    actor = event.content.actor
    if actor and not set(names_of(work, [actor])).isdisjoint(history.audience_of(work.tx, event.id)):
        targets.append(actor)
    return targets


def _one(work: UnitOfWork, event: Event, id: str) -> list[str]:
    is_told = history.already_told(work.tx, id, [event.id])
    return [id] if is_told or not set(names_of(work, [id])).isdisjoint(_unreached(work, event)) else []


def _page(work: UnitOfWork, event: Event, after: str, limit: int) -> list[str]:
    ids = set(history.recipients_of(work.tx, event.id, after, limit))
    for target in _unreached(work, event):
        if target.startswith(GROUP_PREFIX):
            ids.update(groups.members(work.tx, target.removeprefix(GROUP_PREFIX), after, limit))
        elif target > after:
            ids.add(target)
    return sorted(ids)[:limit]
