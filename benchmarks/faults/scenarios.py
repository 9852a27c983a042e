"""The scenarios by name, and playing one to its verdict."""

import asyncio
import shutil
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.faults import injections, intake, timelines
from benchmarks.faults.ledger import Verdict
from benchmarks.faults.services import Postgres
from benchmarks.faults.testbed import Setup, Testbed
from benchmarks.faults.timelines import Injection, Intake, Size

LEASE = 3.0  # short, where a run has to wait for leases to lapse
_LONGEST_STANDSTILL = 100.0


class Scenario(NamedTuple):
    what: str
    timeline: Callable[[Testbed, Size], Awaitable[None]]
    setup: Setup = Setup()
    most_events: int | None = None


def _rounds(inject: Injection, accept: Intake = intake.http) -> Callable[[Testbed, Size], Awaitable[None]]:
    return partial(timelines.in_rounds, inject, accept)


_BACKLOG = partial(timelines.from_backlog, injections.kill)
SCENARIOS = {
    "none": Scenario("No fault", _rounds(injections.nothing)),
    "sigterm": Scenario("SIGTERM in mid-send", _rounds(injections.terminate)),
    "sigkill": Scenario("SIGKILL of workers and servers", _rounds(injections.kill), Setup(lease=LEASE)),
    "sigstop": Scenario("SIGSTOP past the lease", _rounds(injections.stall), Setup(lease=LEASE)),
    "postgres": Scenario(
        "PostgreSQL crashes; cut transactions", _rounds(injections.break_postgres), Setup("proxy", lease=LEASE)
    ),
    "pgbouncer": Scenario(
        "The same through PgBouncer", _rounds(injections.break_postgres), Setup("pgbouncer", lease=LEASE)
    ),
    "broker": Scenario("RabbitMQ connections drop", _rounds(injections.drop_broker, intake.broker), Setup(broker=True)),
    "receivers": Scenario("Receivers hang, reset, trickle, refuse", _rounds(injections.misbehave), Setup(timeout=3)),
    "hanging": Scenario("One of four receivers hangs", timelines.beside_a_hanging_receiver, Setup(digests=False)),
    "upkeep": Scenario("Upkeep races delivery", _rounds(injections.sweep), Setup(digests=False, fleeting=True)),
    "writers": Scenario(
        "SQLite: a fork, then eight writers", _rounds(injections.nothing, intake.forked_writers), Setup("sqlite")
    ),
    "full": Scenario("SQLite: the database cannot grow", _rounds(injections.fill_disk), Setup("sqlite", lease=LEASE)),
    "backlog-sqlite": Scenario(
        "SQLite: a backlog, five SIGKILLs", _BACKLOG, Setup("sqlite", lease=LEASE, digests=False), 20_000
    ),
    "backlog-postgres": Scenario("PostgreSQL: the same", _BACKLOG, Setup(lease=LEASE, digests=False), 20_000),
    "unfenced": Scenario(
        "SIGSTOP with the fencing off (must fail)", _rounds(injections.stall), Setup(lease=LEASE, fenced=False)
    ),
}


async def play(scenario: Scenario, size: Size, seed: int, postgres: Postgres) -> Verdict:
    """The folder with the cluster's logs is kept if the verdict has problems, which then name it."""
    size = size._replace(events=min(size.events, scenario.most_events or size.events))
    folder, start = Path(tempfile.mkdtemp(prefix="tactful-faults-")), time.monotonic()
    testbed = Testbed(scenario.setup, folder, size.events, seed)
    async with AsyncExitStack() as stack:
        await testbed.set_up(stack, postgres)
        try:
            async with asyncio.TaskGroup() as group:
                watchers = [group.create_task(watch(testbed)) for watch in (_watch_progress, _watch_claims)]
                await scenario.timeline(testbed, size)
                await _run_dry(testbed)
                for watcher in watchers:
                    watcher.cancel()
            testbed.ledger.problems += await testbed.cluster.stop()
        except* (TimeoutError, ChildProcessError) as errors:
            testbed.ledger.problems += _causes(errors) + [crash for node in testbed.cluster for crash in node.crashes()]
    verdict = testbed.ledger.verdict()
    verdict.seconds = time.monotonic() - start
    if verdict.holds == scenario.setup.fenced:
        shutil.rmtree(folder)
    else:
        verdict.problems.append(f"logs are in {folder}")
    return verdict


def _causes(error: BaseException) -> list[str]:
    is_group = isinstance(error, BaseExceptionGroup)
    return [cause for each in error.exceptions for cause in _causes(each)] if is_group else [str(error)]


async def _run_dry(testbed: Testbed) -> None:
    """Until all has arrived and the database has nothing left to send, so that a late repeat is seen too."""
    ledger = testbed.ledger
    while (
        len(ledger.seen) < len(ledger.owed)
        or await testbed.sql("1 FROM tactful_pending LIMIT 1")
        or await testbed.sql("1 FROM tactful_messages WHERE finished_at IS NULL LIMIT 1")
    ):
        await asyncio.sleep(0.1)


async def _watch_progress(testbed: Testbed) -> None:
    last = None
    while last != (last := (len(testbed.ledger.owed), len(testbed.ledger.seen))):
        await asyncio.sleep(_LONGEST_STANDSTILL)
    raise TimeoutError(f"nothing new was accepted or delivered for {_LONGEST_STANDSTILL:.0f} s")


async def _watch_claims(testbed: Testbed) -> None:
    """A working process renews a lease before half of it is gone, so a claim past that was caught by a fault.

    Scenarios with the default lease strand no claim, and get no such excuse for a repeat.
    """
    while testbed.setup.lease == LEASE:
        await testbed.note_claims(ending_within=LEASE / 2)
        await asyncio.sleep(LEASE / 15)
