"""`python -m benchmarks [ROW ...]` measures, and `python -m benchmarks report` writes it up."""

import argparse
import os
import resource
import signal
import sys
import time
import traceback
from pkgutil import resolve_name

from benchmarks import machine, report, results
from benchmarks.options import Options
from benchmarks.results import Figure, Result, Series, Timing
from benchmarks.rows import ROWS, SETS, row_named

COMMANDS = {
    "build": "benchmarks.support.large:build_all",
    "report": "benchmarks.report:write",
    "clean": "benchmarks.support.large:remove_all",
}
STORES = {"both": ["sqlite", "postgres"], "sqlite": ["sqlite"], "postgres": ["postgres"], "none": []}


def parse() -> tuple[list[str], Options]:
    names = dict.fromkeys([*SETS, *ROWS, *COMMANDS])
    parser = argparse.ArgumentParser("python -m benchmarks", description="Measures Tactful beside its peers.")
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"{', '.join(names)} (default: every row)")
    add("--runs", type=int, default=3, help="of which the median counts (default: 3)")
    add("--scale", type=float, default=1.0, help="multiplies every size (default: 1)")
    add("--database", choices=STORES, default="both", help="Tactful's (default: both)")
    add("--peers", default="all", help="all, best, none or parts of names, between commas (default: all)")
    add("--processes", type=int, help="for every contender (default: the better of 1 and 2)")
    add("--threads", action="store_true", help="also print the CPU time of each process and thread")
    given = parser.parse_args()
    if unknown := [row for row in given.rows if row not in names]:
        parser.error(f"no row is named {unknown[0]}; choose from {', '.join(names)}")
    if given.runs < 1 or given.scale <= 0:
        parser.error("--runs and --scale should be above 0")
    rows = [row for name in given.rows or ROWS for row in SETS.get(name, [name])]
    peers, processes = given.peers.lower().split(","), [given.processes] if given.processes else [1, 2]
    return rows, Options(given.runs, given.scale, STORES[given.database], peers, processes, given.threads)


def measure(row: str, options: Options) -> Result:
    """A row that fails keeps what it had measured, says so in the report, and stops no other."""
    print(f"{row}:", flush=True)
    result, start = Result(options.scale, machine.describe("postgres" in options.stores)), time.monotonic()
    lists = {Series: result.series, Figure: result.figures, Timing: result.timings}
    try:
        for measured in row_named(row)(options):
            lists[type(measured)].append(measured)
            if isinstance(measured, Figure):
                print(" ", *filter(None, report.figure_cells(measured)), sep="  ", flush=True)
    except Exception as error:
        traceback.print_exc()
        result.figures.append(Figure(f"The row {row}", "none", None, note=str(error).partition("\n")[0]))
    results.save(row, results.merged(results.load(row), result))
    print(f"  took {time.monotonic() - start:.0f} s", flush=True)
    return result


def main() -> int:
    rows, options = parse()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that processes and databases are cleared away
    os.environ["no_proxy"] = f"127.0.0.1,{os.environ.get('no_proxy', '')}"
    measured = {}
    for row in rows:
        if row in COMMANDS:
            resolve_name(COMMANDS[row])(options)
        else:
            measured[row] = measure(row, options)
    if "report" not in rows:
        print(f"\n{report.tables(measured)}")
    if failed := [row for row, result in measured.items() if any(each.value is None for each in result.figures)]:
        print(f"Failed: {', '.join(failed)}", file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
