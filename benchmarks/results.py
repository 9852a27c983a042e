"""What a row measured, kept as one JSON file so that it can be run again alone."""

from statistics import median

import msgspec
from msgspec import Struct

from benchmarks.support.databases import NAMES
from benchmarks.support.processes import RESULTS
from benchmarks.support.trial import Run


class Series(Struct):
    """A contender's runs with one number of processes."""

    name: str
    store: str
    kind: str
    processes: int
    count: int
    runs: list[Run] = []

    @property
    def rate(self) -> float:
        return self.count / median(run.seconds for run in self.runs)

    @property
    def peak_mib(self) -> float:
        return max(run.peak_mib for run in self.runs)

    @property
    def label(self) -> str:
        return self.name if self.store == "none" else f"{self.name}, {NAMES[self.store]}"

    @property
    def receiver_load(self) -> float:
        """The percentage of its one core that the receiver used. Near 100, it would be what is measured."""
        return 100 * max(run.cpu["receiver"] / run.seconds for run in self.runs)

    def cpu(self, role: str) -> float:
        """Microseconds a message."""
        return median(run.cpu.get(role, 0) for run in self.runs) / self.count * 1e6


class Figure(Struct):
    """One measured value, with its target."""

    what: str
    store: str
    value: float | None  # None if the measurement failed, and `note` says how
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None
    note: str = ""

    @property
    def verdict(self) -> str:
        if self.value is None:
            return "failed"
        if self.at_least is not None:
            return "met" if self.value >= self.at_least else "missed"
        return "" if self.at_most is None else "met" if self.value <= self.at_most else "missed"


class Timing(Struct):
    """One call through one interface. Seconds, by the size of its input."""

    shape: str
    call: str
    interface: str
    store: str
    seconds: dict[int, float] = {}


class Result(Struct):
    """All that one row measured."""

    scale: float
    machine: dict[str, str]
    series: list[Series] = []
    figures: list[Figure] = []
    timings: list[Timing] = []


def load(row: str) -> Result | None:
    path = RESULTS / f"{row}.json"
    return msgspec.json.decode(path.read_bytes(), type=Result) if path.exists() else None


def save(row: str, result: Result) -> None:
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{row}.json").write_bytes(msgspec.json.format(msgspec.json.encode(result)))


def merged(old: Result | None, new: Result) -> Result:
    """A run of part of a row keeps what was measured of the rest, if that was at the same scale."""
    if old is None or old.scale != new.scale:
        return new
    rerun = {each.label for each in new.series}
    stores = {"none", *(each.store for each in [*new.figures, *new.timings])}  # "none" holds a past failure
    return Result(
        new.scale,
        new.machine,
        new.series + [each for each in old.series if each.label not in rerun],
        new.figures + [figure for figure in old.figures if figure.store not in stores],
        new.timings + [timing for timing in old.timings if timing.store not in stores],
    )


def best(series: list[Series]) -> list[Series]:
    """Each contender with the number of processes that suits it: of those that ran most often, the fastest."""
    labels = dict.fromkeys(each.label for each in series)
    alike = [[each for each in series if each.label == label] for label in labels]
    return [max(each, key=lambda one: (len(one.runs), one.rate)) for each in alike]
