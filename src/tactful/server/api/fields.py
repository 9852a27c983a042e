"""A call's fields, gathered from the path, the query and the body."""

from collections.abc import Mapping
from urllib.parse import parse_qs, unquote_to_bytes

from tactful.model.calls import Notify, NotifyMany
from tactful.model.calls.events import parse_events
from tactful.model.errors import InvalidInput
from tactful.model.input import InputModel
from tactful.server.api.operation import Operation
from tactful.server.bodies import TOO_DEEP, decode_json
from tactful.server.problems import Unreadable


def from_path(segments: Mapping[str, bytes]) -> dict[str, str]:
    try:
        return {name: unquote_to_bytes(segment).decode() for name, segment in segments.items()}
    except UnicodeError:
        raise Unreadable("the path is not UTF-8 text") from None


def parse_fields(operation: Operation, path: Mapping[str, str], query: bytes, body: bytes) -> InputModel:
    """The query counts on any method: to ignore `?to=ada` on a flush or a cancel would widen it to everyone."""
    shape, given = operation.takes, decode_json(body)
    try:
        if shape is Notify and isinstance(given, list):
            if query:
                raise InvalidInput("an array of events takes no query; give each event its own fields")
            return NotifyMany.model_construct(events=parse_events(given))
        if not isinstance(given, dict):
            raise InvalidInput("the body should be an object with named fields")
        for name, value in [*path.items(), *_from_query(query, operation.method).items()]:
            if given.setdefault(name, value) != value and str(given[name]) != value:
                raise InvalidInput("is given twice, with different values", name)
        return shape.parse(given)
    except RecursionError:
        raise Unreadable(TOO_DEEP) from None


def _from_query(query: bytes, method: str) -> dict[str, str | list[str]]:
    """Clients write a missing value as `?cursor=`. A change refuses that, since `?thread=` must not mark everything."""
    try:
        listed = parse_qs(query.decode(), keep_blank_values=method != "GET", errors="strict") if query else {}
    except UnicodeError:
        raise Unreadable("the query is not UTF-8 text") from None
    return {name: values[0] if len(values) == 1 else values for name, values in listed.items()}
