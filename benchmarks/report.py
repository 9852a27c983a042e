"""From the results to Markdown tables and a chart."""

from collections.abc import Iterable, Iterator, Sequence

from benchmarks import chart
from benchmarks.options import Options
from benchmarks.results import Figure, Result, Series, Timing, best, load
from benchmarks.rows import ROWS
from benchmarks.rows.comparisons import COMPARISONS, FLOOR, LIBCURL, Comparison
from benchmarks.support.databases import NAMES
from benchmarks.support.peers import REQUIREMENTS
from benchmarks.support.processes import RESULTS, ROOT

CHART = ROOT / "docs" / "images" / "benchmarks.svg"
SLOWEST = 20
ROLES = ("caller", "workers", "database", "receiver")


def write(_: Options) -> None:
    results = {row: result for row in ROWS if (result := load(row))}
    print(text := "\n".join([tables(results), _table("Measured on", "What|Version", _facts(results))]))
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / "report.md").write_text(text)
    if compared := _compared(results):
        CHART.parent.mkdir(exist_ok=True)
        CHART.write_text(chart.draw({comparison.title: series for comparison, series in compared.items()}))


def tables(results: dict[str, Result]) -> str:
    compared = _compared(results)
    figures = [figure for result in results.values() for figure in result.figures]
    timings = [timing for result in results.values() for timing in result.timings]
    interfaces = list(dict.fromkeys(timing.interface for timing in timings))
    sections = [
        _table(
            "Side by side",
            f"Work|Best peer|SQLite|Target|PostgreSQL|Target|{LIBCURL.name}|{FLOOR.name}",
            (_ratio_cells(comparison, series) for comparison, series in compared.items()),
        ),
        _table(
            "Every contender",
            "Work|Contender|Processes|Messages|Runs|Per second|Peak MiB|Bytes|Repeats"
            "|CPU µs: caller|workers|database|receiver|Receiver busy, %",
            (_series_cells(comparison, each) for comparison, series in compared.items() for each in series),
        ),
        _table("Other figures", "What|SQLite|PostgreSQL|Target|Notes", _figure_rows(figures)),
        _table(
            "The slowest calls through each interface, in ms on small and large input",
            f"Input|Call|Database|{'|'.join(interfaces)}",
            _slowest(timings, interfaces),
        ),
    ]
    return "\n".join(filter(None, sections))


def figure_cells(figure: Figure) -> list[str]:
    def amount(value: float) -> str:
        return f"{_number(value)}{' ' * figure.unit[:1].isalpha()}{figure.unit}"

    bounds = [("at least", figure.at_least), ("at most", figure.at_most)]
    target = "".join(f"{words} {amount(bound)}" for words, bound in bounds if bound is not None)
    measured = "" if figure.value is None else amount(figure.value)
    return [figure.what, NAMES[figure.store], measured, target, figure.verdict, figure.note]


def _slowest(timings: list[Timing], interfaces: list[str]) -> Iterator[list[str]]:
    """The JSON file has them all."""
    cells: dict[tuple[str, str, str], dict[str, str]] = {}
    for timing in sorted(timings, key=lambda each: (each.interface != "Python", -max(each.seconds.values()))):
        sizes = sorted(timing.seconds)
        shape = f"{' → '.join(f'{size:,}' for size in sizes)} {timing.shape}"
        times = " → ".join(_number(timing.seconds[size] * 1000) for size in sizes)
        cells.setdefault((shape, timing.call, NAMES[timing.store]), {})[timing.interface] = times
    for where, by_interface in list(cells.items())[:SLOWEST]:
        yield [*where, *(by_interface.get(interface, "") for interface in interfaces)]


def _figure_rows(figures: list[Figure]) -> Iterator[list[str]]:
    """A miss is in bold. What needs no database stands under the first."""
    for what in dict.fromkeys(figure.what for figure in figures):
        values, targets, notes = {}, {}, {}
        for figure in (each for each in figures if each.what == what):
            _, store, measured, targets[store], verdict, notes[store] = figure_cells(figure)
            values[figure.store == "postgres"] = _marked(measured or verdict, verdict in ("missed", "failed"))
        yield [what, values.get(False, ""), values.get(True, ""), _by_store(targets), _by_store(notes)]


def _by_store(texts: dict[str, str]) -> str:
    differ = len(set(texts.values())) > 1
    return ". ".join(dict.fromkeys(f"{store}: {text}" if differ else text for store, text in texts.items() if text))


def _compared(results: dict[str, Result]) -> dict[Comparison, list[Series]]:
    order = ["product", "peer", "reference"]
    return {
        comparison: sorted(best(results[row].series), key=lambda each: order.index(each.kind))
        for row, comparison in COMPARISONS.items()
        if row in results and results[row].series
    }


def _ratio_cells(comparison: Comparison, series: list[Series]) -> list[str]:
    peer = max((each for each in series if each.kind == "peer"), key=lambda each: each.rate, default=None)
    cells = [comparison.title, f"{peer.name} {_number(peer.rate)}" if peer else ""]
    for store in "sqlite", "postgres":
        ours = next((each.rate for each in series if (each.kind, each.store) == ("product", store)), None)
        target, measured = comparison.target(store), _number(ours) if ours else ""
        if ours and peer:
            measured = _marked(f"{measured} ({ours / peer.rate:.2f}×)", ours < (target or 0) * peer.rate)
        cells += [measured, f"{target}×" if target else "none"]
    rates = {each.name: _number(each.rate) for each in series}
    return [*cells, rates.get(LIBCURL.name, ""), rates.get(FLOOR.name, "")]


def _series_cells(comparison: Comparison, series: Series) -> list[str]:
    sizes = [series.processes, series.count, len(series.runs), series.rate, series.peak_mib, series.runs[0].size]
    numbers = [*sizes, sum(run.repeats for run in series.runs), *map(series.cpu, ROLES), series.receiver_load]
    return [comparison.title, series.label, *(f"{number:,.0f}" for number in numbers)]


def _marked(text: str, is_miss: bool) -> str:
    return f"**{text}**" if is_miss else text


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
