"""Bar charts, as the numbers that an SVG needs. The drawing is 100 units high, and each bar has one of width."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tactful.server.pages.formats import number

_THINNEST = 1.5  # one failure beside a thousand must still show


class Bar(NamedTuple):
    """One period of a chart."""

    height: float
    hint: str


@dataclass(frozen=True, slots=True)
class Chart:
    """A headline figure, above the bars that make it up."""

    title: str
    figure: str
    note: str
    top: str  # the value at the upper edge
    bars: list[Bar]


def chart(
    title: str,
    figure: str,
    note: str,
    values: Sequence[float],
    times: Sequence[str],
    show: Callable[[float], str] = number,
) -> Chart:
    top = _round_up(max(values))
    bars = [
        Bar(value and max(_THINNEST, round(100 * value / top, 1)), f"{time}: {show(value)}")
        for value, time in zip(values, times, strict=True)
    ]
    return Chart(title, figure, note, show(top), bars)


def _round_up(value: float) -> float:
    if value <= 0:
        return 1.0
    unit = 10.0 ** math.floor(math.log10(value))
    return math.ceil(value / unit) * unit
