"""From checked fields to a call on `Tactful`, off the loop, and the answers that only HTTP has."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from starlette.concurrency import run_in_threadpool

from tactful.engine.personal import tabs
from tactful.model.calls import Call, Notify, NotifyMany
from tactful.model.calls.queries import About
from tactful.model.errors import InvalidInput, NotFound
from tactful.model.input import InputModel, shown
from tactful.model.names import Name
from tactful.server.api.operation import Run, Visit
from tactful.server.live.stream import EventStream, StreamQuery
from tactful.server.push import PushOffer, push_offer


@dataclass(slots=True)
class Count:
    count: int


@dataclass(slots=True)
class Cancelled:
    cancelled: bool


@dataclass(slots=True)
class Token:
    token: str


@dataclass(slots=True)
class Me:
    id: str
    topics: dict[str, str]  # labels, by pattern
    push: PushOffer | None


class Nothing(InputModel):
    pass


class ShowTab(About):
    tab: Name
    visible: bool


def performed(answer: Callable[[Any], Any] = lambda result: result) -> Run:
    async def run(visit: Visit, call: Call) -> Any:
        return answer(await run_in_threadpool(visit.backend.app.perform, call))

    return run


def asked(method: Callable[..., Any], answer: Callable[[Any], Any] = lambda result: result) -> Run:
    async def run(visit: Visit, query: InputModel) -> Any:
        fields = query.given(*query.model_fields_set)
        result = await run_in_threadpool(getattr(visit.backend.app, method.__name__), **fields)
        if result is None:
            raise NotFound(f"no {method.__name__.removeprefix('get_')} has the id {shown(fields['id'])}")
        return answer(result)

    return run


async def notify(visit: Visit, call: Notify | NotifyMany) -> Any:
    if isinstance(call, NotifyMany) or call.attachments:  # too large to make others wait for
        return await performed()(visit, call)
    try:
        return await visit.backend.notify(call)
    except InvalidInput as error:
        raise error.at(None) from None


async def me(visit: Visit, _: Nothing) -> Me:
    app, id = visit.backend.app, str(visit.caller.recipient)
    return Me(id, app.settings.topics.labels(), await run_in_threadpool(push_offer, app, id))


async def stream(visit: Visit, query: StreamQuery) -> EventStream:
    if resumed := visit.headers.get("last-event-id"):
        query = StreamQuery.parse({**dict(query), "cursor": resumed})
    return EventStream(visit.backend.hub, query, visit.caller)


async def show_tab(visit: Visit, call: ShowTab) -> None:
    if not await run_in_threadpool(visit.backend.app.engine.write, tabs.show_tab, (call.id, call.tab), call.visible):
        raise NotFound(f"no stream is open for the tab {shown(call.tab)}")
