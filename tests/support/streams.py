"""Reading a recipient's server-sent events."""

import json
from contextlib import contextmanager
from typing import NamedTuple


class Frame(NamedTuple):
    name: str
    id: str
    data: dict


@contextmanager
def following(http, id="ada", headers=None, **query):
    with http.stream("GET", f"/v1/recipients/{id}/stream", params=query, headers=headers) as response:
        assert response.status_code == 200, response.read()
        yield _frames(response.iter_lines())


def arrivals(frames, count):
    return [next(frame for frame in frames if frame.name == "notification") for _ in range(count)]


def _frames(lines):
    fields = {}
    for line in lines:
        name, _, value = line.partition(": ")
        fields[name] = value
        if not line and "event" in fields:
            yield Frame(fields.pop("event"), fields["id"], json.loads(fields["data"]))
