"""The fault harness in its short form. `python -m benchmarks.faults` is the long one."""

import sys

import pytest
import uvloop

pytest.importorskip("psycopg")
if sys.platform != "linux":
    pytest.skip("the harness reads /proc", allow_module_level=True)

from benchmarks.faults.scenarios import SCENARIOS, play
from benchmarks.faults.services import Postgres, Unavailable
from benchmarks.faults.timelines import Size

SHORT = Size(events=1500, rounds=2, workers=2, servers=1)
# What a run must show of its fault, lest it pass because nothing struck.
EVIDENCE = {
    "none": [],
    "sigterm": ["SIGTERMs"],
    "sigkill": ["SIGKILLs"],
    "sigstop": ["stalls past the lease"],
    "postgres": ["PostgreSQL crashes", "transactions cut", "answers of 503"],
    "pgbouncer": ["PostgreSQL crashes", "transactions cut"],
    "broker": ["batches stored but not acknowledged"],
    "receivers": ["requests mistreated"],
    "hanging": ["requests left hanging"],
    "upkeep": ["messages deleted", "recipients deleted"],
    "writers": ["forks into eight writers"],
    "full": ["answers of 503"],
    "backlog-sqlite": ["SIGKILLs"],
    "backlog-postgres": ["SIGKILLs"],
}


@pytest.fixture(scope="module")
def run():
    def run(name):
        try:
            return uvloop.run(play(SCENARIOS[name], SHORT, 1, postgres))
        except Unavailable as error:
            pytest.skip(str(error))

    with Postgres() as postgres:
        yield run


@pytest.mark.timeout(400)
@pytest.mark.parametrize("name", [name for name, scenario in SCENARIOS.items() if scenario.setup.fenced])
def test_the_promise_holds(run, name):
    verdict = run(name)
    assert verdict.holds, verdict
    assert verdict.notifications > SHORT.events
    assert all(verdict.notes[what] for what in EVIDENCE[name]), verdict
    if name in ("none", "sigterm", "broker", "hanging", "upkeep", "writers"):
        assert verdict.repeats == 0
    if name.startswith(("sigkill", "sigstop", "backlog")):
        assert verdict.repeats > 0


@pytest.mark.timeout(400)
def test_without_fencing_the_harness_fails(run):
    verdict = run("unfenced")
    assert verdict.unexcused > 0, verdict
    assert not verdict.holds
