"""One timed run of one contender, from its first call to the last arrival."""

import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from benchmarks.support.databases import backend_pids, empty_database, scratch_folder, server_pids, wait_for_fan_out
from benchmarks.support.peers import peers_python
from benchmarks.support.processes import Process, cpu_seconds, peak_mib, settle, started, thread_seconds
from benchmarks.support.receiver import Receiver, receiving
from benchmarks.support.slow_disk import SlowDisk
from benchmarks.workload import Job, Trial

WARM_UP = 20


class Contender(NamedTuple):
    """A program that does a job. Tactful is compared with a peer, and a reference only explains the result."""

    name: str
    module: str  # in benchmarks.contenders
    store: str
    kind: Literal["product", "peer", "reference"] = "peer"
    most: int | None = None  # a slow peer gets no more messages than this, at full scale


class Run(msgspec.Struct):
    """What one trial measured."""

    seconds: float
    calling_seconds: float  # until the last call returned
    cpu: dict[str, float]  # seconds, by role
    threads: dict[str, float]  # seconds, by process and thread
    peak_mib: float  # of the largest process that delivers
    size: float
    repeats: int


def tactful_on(store: str) -> Contender:
    return Contender("Tactful", "product", store, "product")


def run_trial(contender: Contender, job: Job, processes: int, disk: SlowDisk | None = None, database: str = "") -> Run:
    """On an empty database, unless one is given."""
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        server = [disk.server] if disk else []
        database = database or stack.enter_context(empty_database(contender.store, folder, *server))
        receiver = stack.enter_context(receiving(folder, job.delay, job.hosts))
        ports = receiver.https_ports or [receiver.smtp_port if job.channel == "email" else receiver.http_port]
        trial = Trial(job, processes, database, str(folder), ports)
        callers, workers = stack.enter_context(_programs(contender, trial, disk.env if disk else {}))
        roles = {
            "caller": [each.pid for each in callers],
            "workers": [each.pid for each in workers],
            "database": server_pids(database),
            "receiver": [receiver.process.pid],
        }
        # Enough to open a connection from each process to each host, since a handshake is mostly the receiver's work.
        warm_up = range(job.count, job.count + WARM_UP + 10 * job.hosts)
        _prepare(callers, warm_up)
        _call(callers)
        _prepare(callers, range(job.count))
        receiver.wait(warm_up)
        settle(roles["workers"])
        return _time(callers, receiver, trial, roles, has_window=contender.kind == "product" and job.window > 0)


@contextmanager
def _programs(contender: Contender, trial: Trial, env: dict[str, str]) -> Iterator[tuple[list[Process], list[Process]]]:
    python = peers_python() if contender.kind == "peer" else sys.executable
    program = [python, "-m", f"benchmarks.contenders.{contender.module}", msgspec.json.encode(trial).decode()]
    path = [Path(__file__).with_name("thread_names"), os.environ.get("PYTHONPATH")]
    if contender.kind == "reference" and contender.store != "none":  # a peer with a part of Tactful needs both
        path += peers_python().parents[1].glob("lib/*/site-packages")
    env = env | {"PYTHONPATH": os.pathsep.join(str(each) for each in path if each)}
    with ExitStack() as stack:
        # With nothing stored, the callers themselves send.
        calling = trial.processes if contender.store == "none" else 1
        callers = [stack.enter_context(started([*program, "produce"], env, stop=None)) for _ in range(calling)]
        working, *_ = [caller.read_line() for caller in callers]
        workers = [started([*program, "work"], env, stdout=subprocess.DEVNULL) for _ in range(working)]
        yield callers, [stack.enter_context(worker) for worker in workers]


def _prepare(callers: list[Process], people: range) -> None:
    for place, caller in enumerate(callers):
        caller.write_line([people.start + place, people.stop, len(callers)])
    for caller in callers:
        caller.read_line()


def _call(callers: list[Process]) -> tuple[float, float]:
    for caller in callers:
        caller.write_line("go")
    starts, ends = zip(*[caller.read_line() for caller in callers], strict=True)
    return min(starts), max(ends)


def _time(
    callers: list[Process], receiver: Receiver, trial: Trial, roles: dict[str, list[int]], has_window: bool
) -> Run:
    """Of a window, only the part in which there is nothing to do is left out."""
    threads = _thread_seconds(roles, trial.database)
    before = {role: cpu_seconds(pids) for role, pids in roles.items() if pids}
    start, called = _call(callers)
    idle = 0.0
    if has_window:
        wait_for_fan_out(trial.database)
        idle = max(0, start + trial.job.window - time.monotonic())
    arrived = receiver.wait(range(trial.job.count))
    cpu = {role: round(cpu_seconds(roles[role]) - spent, 2) for role, spent in before.items()}
    threads = _thread_seconds(roles, trial.database) - threads
    peak = max(peak_mib(roles["workers"] or roles["caller"]))
    return Run(arrived.last - start - idle, called - start, cpu, dict(threads), peak, arrived.size, arrived.repeats)


def _thread_seconds(roles: dict[str, list[int]], database: str) -> Counter[str]:
    """Of PostgreSQL, only this database's connections count here, so other users of the server do not show."""
    seconds: Counter[str] = Counter()
    for role, pids in (roles | {"database": backend_pids(database)}).items():
        for (pid, thread), spent in thread_seconds(pids).items():
            seconds[f"{role} {pid}: {thread}" if role == "workers" else f"{role}: {thread}"] += spent
    return seconds
