"""What a row measured, kept as one JSON file so that it can be run again alone."""

from statistics import median

import msgspec
from msgspec import Struct

from benchmarks.rig.databases import NAMES
from benchmarks.rig.heat import Run
from benchmarks.rig.processes import RESULTS


class QueuedItem(Struct):
    """A contender's runs with one number of processes."""

    name: str
    store: str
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

    def cpu(self, role: str) -> float:
        """Microseconds a message."""
        return median(run.cpu.get(role, 0) for run in self.runs) / self.count * 1e6


class Figure(Struct):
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
    """One call through one door. Seconds, by the size of its input."""

    shape: str
    call: str
    door: str
    store: str
    seconds: dict[int, float] = {}


class Result(Struct):
    scale: float
    machine: dict[str, str]
    entries: list[QueuedItem] = []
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
    rerun = {entry.label for entry in new.entries}
    stores = {"none", *(each.store for each in [*new.figures, *new.timings])}  # "none" holds a past failure
    return Result(
        new.scale,
        new.machine,
        new.entries + [entry for entry in old.entries if entry.label not in rerun],
        new.figures + [figure for figure in old.figures if figure.store not in stores],
        new.timings + [timing for timing in old.timings if timing.store not in stores],
    )


def best(entries: list[QueuedItem]) -> list[QueuedItem]:
    """Each contender with the number of processes that suits it: of those that ran most often, the fastest."""
    labels = dict.fromkeys(entry.label for entry in entries)
    alike = [[entry for entry in entries if entry.label == label] for label in labels]
    return [max(each, key=lambda entry: (len(entry.runs), entry.rate)) for each in alike]
