"""One timed run of one contender, from its first call to the last arrival."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import msgspec

from benchmarks.rig.databases import empty_database, scratch_folder, server_pids
from benchmarks.rig.peers import peers_python
from benchmarks.rig.processes import Process, cpu_seconds, peak_mib, settle, started
from benchmarks.rig.receiver import Receiver, receiving
from benchmarks.rig.slow_disk import SlowDisk
from benchmarks.workload import Heat, Job

WARM_UP = 20


class Contender(NamedTuple):
    name: str
    module: str  # in benchmarks.contenders
    store: str
    most: int | None = None  # a slow peer gets no more messages than this, at full scale

    @property
    def is_peer(self) -> bool:
        return self.module not in ("product", "floor")


class Run(msgspec.Struct):
    seconds: float
    calling_seconds: float  # until the last call returned
    cpu: dict[str, float]  # seconds, by role
    peak_mib: float  # of the largest process that delivers
    size: float
    repeats: int


def run_heat(contender: Contender, job: Job, processes: int, disk: SlowDisk | None = None, database: str = "") -> Run:
    """On an empty database, unless one is given."""
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        server = [disk.server] if disk else []
        database = database or stack.enter_context(empty_database(contender.store, folder, *server))
        receiver = stack.enter_context(receiving(job.delay))
        port = receiver.smtp_port if job.channel == "email" else receiver.http_port
        heat = Heat(job, processes, database, str(folder), port)
        callers, workers = stack.enter_context(_crew(contender, heat, disk.env if disk else {}))
        roles = {
            "caller": [each.pid for each in callers],
            "workers": [each.pid for each in workers],
            "database": server_pids(database),
            "receiver": [receiver.process.pid],
        }
        _prepare(callers, range(job.count, job.count + WARM_UP))
        _call(callers)
        receiver.wait(range(job.count, job.count + WARM_UP))
        _prepare(callers, range(job.count))
        settle(roles["workers"])
        return _time(callers, receiver, job.count, roles)


@contextmanager
def _crew(contender: Contender, heat: Heat, env: dict[str, str]) -> Iterator[tuple[list[Process], list[Process]]]:
    python = peers_python() if contender.is_peer else sys.executable
    program = [python, "-m", f"benchmarks.contenders.{contender.module}", msgspec.json.encode(heat).decode()]
    with ExitStack() as stack:
        # With nothing stored, the callers themselves send.
        calling = heat.processes if contender.store == "none" else 1
        callers = [stack.enter_context(started([*program, "produce"], env, stop=None)) for _ in range(calling)]
        working, *_ = [caller.hear() for caller in callers]
        workers = [started([*program, "work"], env, stdout=subprocess.DEVNULL) for _ in range(working)]
        yield callers, [stack.enter_context(worker) for worker in workers]


def _prepare(callers: list[Process], people: range) -> None:
    for place, caller in enumerate(callers):
        caller.say([people.start + place, people.stop, len(callers)])
    for caller in callers:
        caller.hear()


def _call(callers: list[Process]) -> tuple[float, float]:
    for caller in callers:
        caller.say("go")
    starts, ends = zip(*[caller.hear() for caller in callers], strict=True)
    return min(starts), max(ends)


def _time(callers: list[Process], receiver: Receiver, count: int, roles: dict[str, list[int]]) -> Run:
    before = {role: cpu_seconds(pids) for role, pids in roles.items() if pids}
    start, called = _call(callers)
    arrived = receiver.wait(range(count))
    cpu = {role: round(cpu_seconds(roles[role]) - spent, 2) for role, spent in before.items()}
    peak = max(peak_mib(roles["workers"] or roles["caller"]))
    return Run(arrived.last - start, called - start, cpu, peak, arrived.size, arrived.repeats)
