"""`python -m benchmarks.faults` plays the scenarios, and prints their verdicts as a Markdown table."""

import argparse
import gc
import resource
import signal
import sys
from pathlib import Path

import uvloop

from benchmarks.faults.ledger import Verdict
from benchmarks.faults.scenarios import SCENARIOS, Scenario, play
from benchmarks.faults.services import Postgres, Unavailable
from benchmarks.faults.workload import Size

HEAD = (
    "| Fault | Notifications | Lost | In two messages | Split or doubled | Repeats | Caught in flight "
    "| Repeats beyond that | Seconds | What happened | Promise |\n|---|" + "--:|" * 8 + "---|---|"
)


def row(scenario: Scenario, verdict: Verdict) -> str:
    v = verdict
    counts = v.notifications, v.lost, v.in_two_messages, v.split, v.repeats, v.in_flight, v.unexcused, v.seconds
    notes = "; ".join(f"{what}: {count:,}" for what, count in v.notes.items())
    cells = [scenario.what, *(f"{count:,.0f}" for count in counts), notes, "kept" if v.holds else "**broken**"]
    return f"| {' | '.join(cells)} |"


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.faults", description=__doc__)
    parser.add_argument("--fault", action="append", choices=SCENARIOS, help="may be repeated (default: all)")
    parser.add_argument("--seed", type=int, default=1)
    for name, default in Size._field_defaults.items():
        parser.add_argument(f"--{name}", type=type(default), default=default, help=f"default: {default:,}")
    parser.add_argument("--output", type=Path, metavar="FILE", help="also write the table there")
    given = parser.parse_args()
    if given.rounds < 2 or given.events < 100 * given.rounds or min(given.workers, given.servers) < 1:
        parser.error("needs a worker, a server, two rounds, and 100 events for each round")
    return given


def main() -> int:
    given = parse()
    size = Size(*(getattr(given, name) for name in Size._fields))
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the processes are ended too
    gc.disable()  # a pass over a large ledger would stop the receivers for longer than a lease
    lines, surprises = [HEAD], 0
    print(HEAD, flush=True)
    with Postgres() as postgres:
        for name in given.fault or SCENARIOS:
            scenario = SCENARIOS[name]
            gc.collect()
            try:
                verdict = uvloop.run(play(scenario, size, given.seed, postgres))
            except Unavailable as error:
                print(f"{name}: not run, because {error}", file=sys.stderr)
                surprises += 1
                continue
            lines.append(row(scenario, verdict))
            print(lines[-1], flush=True)
            for problem in verdict.problems:
                print(f"{name}: {problem}", file=sys.stderr)
            surprises += bool(verdict.problems)
            if given.output:
                given.output.write_text("\n".join(lines) + "\n")
    return int(surprises > 0)


if __name__ == "__main__":
    sys.exit(main())
