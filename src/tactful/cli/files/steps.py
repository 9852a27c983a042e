"""The steps of a simulation."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from tactful.cli.files.lines import Lines
from tactful.model.calls import Call, parse_call
from tactful.model.errors import InvalidInput
from tactful.model.input import InputModel
from tactful.model.names import Name
from tactful.model.times import Instant


class Outage(InputModel):
    channel: Name
    until: Instant


class Step(NamedTuple):
    time: datetime
    action: Call | Outage


class _Timed(InputModel):
    time: Instant


def read_steps(lines: Lines) -> Iterator[tuple[int, Step]]:
    last: tuple[int, datetime] | None = None
    for number, fields in lines.objects():
        with lines.blaming(number):
            time = _Timed.parse({"time": fields.pop("time")} if "time" in fields else {}).time
            if last and time < last[1]:
                cause = f"{time.isoformat()} is before {last[1].isoformat()} on line {last[0]}; put the steps in order"
                raise InvalidInput(cause, "time")
            if fields.get("do") == "outage":
                del fields["do"]
                step = Step(time, Outage.parse(fields))
            else:
                step = Step(time, parse_call(fields))
        last = number, time
        yield number, step
