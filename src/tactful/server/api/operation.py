"""What a row of the API's table says, and what its function gets."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from starlette.datastructures import Headers

from tactful.app.calls import Tactful
from tactful.model.calls import Notify, NotifyMany
from tactful.model.input import InputModel
from tactful.model.results import Receipt
from tactful.server.api.access import Caller, Gate
from tactful.server.capacity import capacity_for
from tactful.server.group_commit import GroupCommit
from tactful.server.live.hub import Hub

# "own" admits the API key, and the token of the recipient in the path.
Audience = Literal["key", "own", "token"]


class Backend:
    """What all requests of one server share."""

    def __init__(self, app: Tactful, api_key: str) -> None:
        self.app = app
        self.gate = Gate(app.engine, api_key)
        self.hub = Hub(app.engine, capacity_for(app.settings).streams)
        self.notify = GroupCommit[Notify, Receipt](
            lambda events: app.perform(NotifyMany.model_construct(events=events))
        )


class Visit(NamedTuple):
    backend: Backend
    caller: Caller
    headers: Headers


# Gets the checked fields. Returns a value to send as JSON, `None`, or a whole response.
Run = Callable[[Visit, Any], Awaitable[Any]]


@dataclass(frozen=True)
class Operation:
    name: str
    route: str  # a method and a path under /v1
    summary: str
    takes: type[InputModel]
    run: Run
    gives: Any = None
    audience: Audience = "key"
    accepts: bool = False  # answers 202: stored now, carried out later
    example: Any = None  # a body

    @property
    def method(self) -> str:
        return self.route.split()[0]

    @property
    def path(self) -> str:
        return "/v1" + self.route.split()[1]

    @property
    def status(self) -> int:
        return 202 if self.accepts else 204 if self.gives is None else 200
