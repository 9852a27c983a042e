"""From the results to Markdown tables and a chart."""

from collections.abc import Iterable, Iterator, Sequence

from benchmarks import chart
from benchmarks.options import Options
from benchmarks.results import Figure, QueuedItem, Result, Timing, best, load
from benchmarks.rig.databases import NAMES
from benchmarks.rig.doors import DOORS
from benchmarks.rig.peers import REQUIREMENTS
from benchmarks.rig.processes import RESULTS, ROOT
from benchmarks.rows import ROWS
from benchmarks.rows.races import FLOOR, RACES, Race

CHART = ROOT / "docs" / "images" / "benchmarks.svg"
SLOWEST = 20
ROLES = ("caller", "workers", "database")


def write(_: Options) -> None:
    results = {row: result for row in ROWS if (result := load(row))}
    fields = {race: _field(row, results) for row, race in RACES.items() if row in results and results[row].entries}
    figures = [figure for result in results.values() for figure in result.figures]
    timings = [timing for result in results.values() for timing in result.timings]
    sections = [
        _table("Side by side", "Work|Tactful on|Per second|Best peer|Ratio|Target|Verdict|Floor", _ratios(fields)),
        _table(
            "Every contender",
            "Work|Contender|Processes|Messages|Runs|Per second|Peak MiB|Bytes|Repeats|CPU µs: caller|workers|database",
            (_entry_cells(race, entry) for race, entries in fields.items() for entry in entries),
        ),
        _table("Scale and feel", "What|Database|Measured|Target|Verdict|Note", map(figure_cells, figures)),
        _table(
            "Every door: the slowest calls, in ms on small and large input",
            f"Input|Call|Database|{'|'.join(DOORS)}",
            _slowest(timings),
        ),
        _table("Measured on", "What|Version", _facts(results)),
    ]
    print(text := "\n".join(filter(None, sections)))
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / "report.md").write_text(text)
    if fields:
        CHART.parent.mkdir(exist_ok=True)
        CHART.write_text(chart.draw({race.title: entries for race, entries in fields.items()}))


def figure_cells(figure: Figure) -> list[str]:
    def amount(value: float) -> str:
        return f"{_number(value)}{' ' * figure.unit[:1].isalpha()}{figure.unit}"

    bounds = [("at least", figure.at_least), ("at most", figure.at_most)]
    target = "".join(f"{words} {amount(bound)}" for words, bound in bounds if bound is not None)
    measured = "" if figure.value is None else amount(figure.value)
    return [figure.what, NAMES[figure.store], measured, target, figure.verdict, figure.note]


def _slowest(timings: list[Timing]) -> Iterator[list[str]]:
    """The JSON file has them all."""
    cells: dict[tuple[str, str, str], dict[str, str]] = {}
    for timing in sorted(timings, key=lambda each: (each.door != "Python", -max(each.seconds.values()))):
        sizes = sorted(timing.seconds)
        shape = f"{' → '.join(f'{size:,}' for size in sizes)} {timing.shape}"
        times = " → ".join(_number(timing.seconds[size] * 1000) for size in sizes)
        cells.setdefault((shape, timing.call, NAMES[timing.store]), {})[timing.door] = times
    for where, by_door in list(cells.items())[:SLOWEST]:
        yield [*where, *(by_door.get(door, "") for door in DOORS)]


def _field(row: str, results: dict[str, Result]) -> list[QueuedItem]:
    lender = results.get(RACES[row].floor_from)
    borrowed = [entry for entry in lender.entries if entry.name == FLOOR.name] if lender else []
    entries = best(results[row].entries + borrowed)
    return sorted(entries, key=lambda entry: (entry.name != "Tactful", entry.name == FLOOR.name))


def _ratios(fields: dict[Race, list[QueuedItem]]) -> Iterator[list[str]]:
    for race, entries in fields.items():
        peers = [entry for entry in entries if entry.name not in ("Tactful", FLOOR.name)]
        peer = max(peers, key=lambda entry: entry.rate, default=None)
        floor = "".join(_number(entry.rate) for entry in entries if entry.name == FLOOR.name)
        for ours in (entry for entry in entries if entry.name == "Tactful"):
            against = ["not run", "", f"{race.times_best_peer}×", ""]
            if peer:
                ratio = ours.rate / peer.rate
                verdict = "met" if ratio >= race.times_best_peer else "missed"
                against = [f"{peer.name}, {_number(peer.rate)}", f"{ratio:.2f}×", against[2], verdict]
            yield [race.title, NAMES[ours.store], _number(ours.rate), *against, floor]


def _entry_cells(race: Race, entry: QueuedItem) -> list[str]:
    sizes = [entry.processes, entry.count, len(entry.runs), entry.rate, entry.peak_mib, entry.runs[0].size]
    numbers = [*sizes, sum(run.repeats for run in entry.runs), *map(entry.cpu, ROLES)]
    return [race.title, entry.label, *(f"{number:,.0f}" for number in numbers)]


def _facts(results: dict[str, Result]) -> Iterator[list[str]]:
    for name in dict.fromkeys(name for result in results.values() for name in result.machine):
        values = dict.fromkeys(result.machine[name] for result in results.values() if name in result.machine)
        yield [name, "; ".join(values)]
    pins = [line.replace("==", " ") for line in REQUIREMENTS.read_text().splitlines() if "==" in line]
    yield ["Peers", ", ".join(pins)]
    if scaled := [f"{row} at {result.scale:g}" for row, result in results.items() if result.scale != 1]:
        yield ["Not at full scale", ", ".join(scaled)]


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _table(title: str, header: str, rows: Iterable[Sequence[str]]) -> str:
    if not (rows := list(rows)):
        return ""
    names = header.split("|")
    lines = [f"| {' | '.join(cells)} |\n" for cells in [names, ["---"] * len(names), *rows]]
    return f"## {title}\n\n{''.join(lines)}"
