"""The steps of a simulation."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from tactful.cli.files.lines import Lines, Place
from tactful.cli.files.objects import read_objects
from tactful.model.calls import Call, parse_call
from tactful.model.errors import InvalidInput
from tactful.model.input import InputModel
from tactful.model.names import Name
from tactful.model.times import Instant


class Outage(InputModel):
    """A span in which every send on a channel fails."""

    channel: Name
    until: Instant


class Step(NamedTuple):
    """What happens at one moment of a simulation."""

    time: datetime
    action: Call | Outage


class _Timed(InputModel):
    """The field that a step has beside those of its call."""

    time: Instant


def read_steps(lines: Lines) -> Iterator[tuple[Place, Step]]:
    last: tuple[Place, datetime] | None = None
    for place, fields in read_objects(lines):
        with lines.blaming(place):
            time = _Timed.parse({"time": fields.pop("time")} if "time" in fields else {}).time
            if last and time < last[1]:
                cause = f"{time.isoformat()} is before {last[1].isoformat()} on {last[0]}; put the steps in order"
                raise InvalidInput(cause, "time")
            if fields.get("do") == "outage":
                del fields["do"]
                step = Step(time, Outage.parse(fields))
            else:
                step = Step(time, parse_call(fields))
        last = place, time
        yield place, step
