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

from benchmarks.faults import doors, plots, strikes
from benchmarks.faults.ledger import Verdict
from benchmarks.faults.plots import Door, Size, Strike
from benchmarks.faults.services import Postgres
from benchmarks.faults.stage import Setting, Stage

LEASE = 3.0  # short, where a run has to wait for leases to lapse
_LONGEST_STANDSTILL = 100.0


class Scenario(NamedTuple):
    what: str
    plot: Callable[[Stage, Size], Awaitable[None]]
    setting: Setting = Setting()
    most_events: int | None = None


def _rounds(strike: Strike, door: Door = doors.http) -> Callable[[Stage, Size], Awaitable[None]]:
    return partial(plots.in_rounds, strike, door)


_BACKLOG = partial(plots.from_backlog, strikes.kill)
SCENARIOS = {
    "none": Scenario("No fault", _rounds(strikes.nothing)),
    "sigterm": Scenario("SIGTERM in mid-send", _rounds(strikes.terminate)),
    "sigkill": Scenario("SIGKILL of workers and servers", _rounds(strikes.kill), Setting(lease=LEASE)),
    "sigstop": Scenario("SIGSTOP past the lease", _rounds(strikes.stall), Setting(lease=LEASE)),
    "postgres": Scenario(
        "PostgreSQL crashes; cut transactions", _rounds(strikes.break_postgres), Setting("proxy", lease=LEASE)
    ),
    "pgbouncer": Scenario(
        "The same through PgBouncer", _rounds(strikes.break_postgres), Setting("pgbouncer", lease=LEASE)
    ),
    "broker": Scenario("RabbitMQ connections drop", _rounds(strikes.drop_broker, doors.broker), Setting(broker=True)),
    "receivers": Scenario("Receivers hang, reset, trickle, refuse", _rounds(strikes.misbehave), Setting(timeout=3)),
    "hanging": Scenario("One of four receivers hangs", plots.beside_a_hanging_receiver, Setting(digests=False)),
    "upkeep": Scenario("Upkeep races delivery", _rounds(strikes.sweep), Setting(digests=False, fleeting=True)),
    "writers": Scenario(
        "SQLite: a fork, then eight writers", _rounds(strikes.nothing, doors.forked_writers), Setting("sqlite")
    ),
    "full": Scenario("SQLite: the database cannot grow", _rounds(strikes.fill_disk), Setting("sqlite", lease=LEASE)),
    "backlog-sqlite": Scenario(
        "SQLite: a backlog, five SIGKILLs", _BACKLOG, Setting("sqlite", lease=LEASE, digests=False), 20_000
    ),
    "backlog-postgres": Scenario("PostgreSQL: the same", _BACKLOG, Setting(lease=LEASE, digests=False), 20_000),
    "unfenced": Scenario(
        "SIGSTOP with the fencing off (must fail)", _rounds(strikes.stall), Setting(lease=LEASE, fenced=False)
    ),
}


async def play(scenario: Scenario, size: Size, seed: int, postgres: Postgres) -> Verdict:
    """The folder with the cluster's logs is kept if the verdict has problems, which then name it."""
    size = size._replace(events=min(size.events, scenario.most_events or size.events))
    folder, start = Path(tempfile.mkdtemp(prefix="tactful-faults-")), time.monotonic()
    stage = Stage(scenario.setting, folder, size.events, seed)
    async with AsyncExitStack() as stack:
        await stage.set_up(stack, postgres)
        try:
            async with asyncio.TaskGroup() as group:
                watchers = [group.create_task(watch(stage)) for watch in (_watch_progress, _watch_claims)]
                await scenario.plot(stage, size)
                await _run_dry(stage)
                for watcher in watchers:
                    watcher.cancel()
            stage.ledger.problems += await stage.cluster.stop()
        except* (TimeoutError, ChildProcessError) as errors:
            stage.ledger.problems += _causes(errors) + [crash for node in stage.cluster for crash in node.crashes()]
    verdict = stage.ledger.verdict()
    verdict.seconds = time.monotonic() - start
    if verdict.holds == scenario.setting.fenced:
        shutil.rmtree(folder)
    else:
        verdict.problems.append(f"logs are in {folder}")
    return verdict


def _causes(error: BaseException) -> list[str]:
    is_group = isinstance(error, BaseExceptionGroup)
    return [cause for each in error.exceptions for cause in _causes(each)] if is_group else [str(error)]


async def _run_dry(stage: Stage) -> None:
    """Until all has arrived and the database has nothing left to send, so that a late repeat is seen too."""
    ledger = stage.ledger
    while (
        len(ledger.seen) < len(ledger.owed)
        or await stage.sql("1 FROM tactful_pending LIMIT 1")
        or await stage.sql("1 FROM tactful_messages WHERE finished_at IS NULL LIMIT 1")
    ):
        await asyncio.sleep(0.1)


async def _watch_progress(stage: Stage) -> None:
    last = None
    while last != (last := (len(stage.ledger.owed), len(stage.ledger.seen))):
        await asyncio.sleep(_LONGEST_STANDSTILL)
    raise TimeoutError(f"nothing new was accepted or delivered for {_LONGEST_STANDSTILL:.0f} s")


async def _watch_claims(stage: Stage) -> None:
    """A working process renews a lease before half of it is gone, so a claim past that was caught by a fault.

    Scenarios with the default lease strand no claim, and get no such excuse for a repeat.
    """
    while stage.setting.lease == LEASE:
        await stage.note_claims(ending_within=LEASE / 2)
        await asyncio.sleep(LEASE / 15)
