"""`python -m benchmarks [ROW ...]` measures, and `python -m benchmarks report` writes it up."""

import argparse
import resource
import signal
import sys
import time
import traceback

from benchmarks import machine, report, results
from benchmarks.options import Options
from benchmarks.results import Figure, QueuedItem, Result, Timing
from benchmarks.rig import large
from benchmarks.rows import ROWS

CHORES = {"build": large.build_all, "report": report.write, "clean": large.remove_all}


def parse() -> tuple[list[str], Options]:
    names = [*ROWS, *CHORES]
    parser = argparse.ArgumentParser("python -m benchmarks", description="Measures Tactful beside its peers.")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(names)} (default: every row)")
    parser.add_argument("--runs", type=int, default=3, help="of which the median counts (default: 3)")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every size (default: 1)")
    parser.add_argument("--database", choices=["sqlite", "postgres"], help="Tactful's (default: both)")
    parser.add_argument("--only", action="append", default=[], metavar="NAME", help="such as tactful, or floor")
    parser.add_argument("--processes", type=int, help="for every contender (default: the better of 1 and 2)")
    given = parser.parse_args()
    if unknown := [row for row in given.rows if row not in names]:
        parser.error(f"no row is named {unknown[0]}; choose from {', '.join(names)}")
    if given.runs < 1 or given.scale <= 0:
        parser.error("--runs and --scale should be above 0")
    stores = [given.database] if given.database else ["sqlite", "postgres"]
    processes = [given.processes] if given.processes else [1, 2]
    return given.rows or list(ROWS), Options(given.runs, given.scale, stores, given.only, processes)


def measure(row: str, options: Options) -> bool:
    """A row that fails keeps what it had measured, says so in the report, and stops no other."""
    print(f"{row}:", flush=True)
    result, start = Result(options.scale, machine.describe("postgres" in options.stores)), time.monotonic()
    lists = {QueuedItem: result.entries, Figure: result.figures, Timing: result.timings}
    try:
        for measured in ROWS[row](options):
            lists[type(measured)].append(measured)
            if isinstance(measured, Figure):
                print(" ", *filter(None, report.figure_cells(measured)), sep="  ", flush=True)
    except Exception as error:
        traceback.print_exc()
        result.figures.append(Figure(f"The row {row}", "none", None, note=str(error).partition("\n")[0]))
    results.save(row, results.merged(results.load(row), result))
    print(f"  took {time.monotonic() - start:.0f} s", flush=True)
    return all(figure.value is not None for figure in result.figures)


def main() -> int:
    rows, options = parse()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that processes and databases are cleared away
    failed = []
    for row in rows:
        if row in CHORES:
            CHORES[row](options)
        elif not measure(row, options):
            failed.append(row)
    if failed:
        print(f"Failed: {', '.join(failed)}", file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
