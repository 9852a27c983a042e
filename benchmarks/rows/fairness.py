"""How long a quiet person's message takes while another process brings a great deal of work."""

import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import count

from benchmarks.options import Options
from benchmarks.results import Figure
from benchmarks.rows.growth import MOST_MIB
from benchmarks.support.databases import connect, has_pending
from benchmarks.support.installation import Installation, installed
from benchmarks.support.processes import Failed, peak_mib, started
from benchmarks.support.setup import TACTFUL, channel_table
from benchmarks.workload import TOPIC, event, mailbox, person

QUIET_PEOPLE = 9_000_000  # the first one's number, which is beyond any load's
PAUSE = 0.1  # between two of their messages
AFTERWARDS = 5.0  # how long they go on once the load is accepted, unless it is fanned out sooner
_LOAD = [sys.executable, "-m", "benchmarks.support.burst"]


def flood(options: Options) -> Iterator[Figure]:
    events = options.scaled(200_000)
    for store in options.stores:
        with installed(store, tables=lambda _: {"topics": {TOPIC: {"batch": "5s"}, "quiet": {"batch": 0}}}) as site:
            command = [*_LOAD, site.config_file, "person", events]
            yield from _beside(f"{events:,} events for one person", site, store, command, at_most=1)


def tenant_burst(options: Options) -> Iterator[Figure]:
    events = options.scaled(1_000_000)
    for store in options.stores:
        with installed(store) as site:
            command = [*_LOAD, site.config_file, "tenant", events]
            yield from _beside(f"another tenant's burst of {events:,}", site, store, command, at_most=2, tenant="quiet")


def large_import(options: Options) -> Iterator[Figure]:
    """The quiet people are not in the file."""
    rows = options.scaled(150_000)
    lines = [f"{id},Ada Lovelace,Europe/Berlin,customers,{mailbox(id)}\n" for id in map(person, range(rows))]

    def tables(receiver) -> dict[str, object]:
        ports = {"webhook": receiver.http_port, "email": receiver.smtp_port}
        return {"channels": {name: channel_table(name, port) for name, port in ports.items()}}

    for store in options.stores:
        with installed(store, tables=tables) as site:
            (file := site.folder / "people.csv").write_text("".join(["id,name,timezone,groups,email\n", *lines]))
            command = [TACTFUL, "import", file, "--config", site.config_file]
            yield from _beside(f"an import of {rows:,} rows", site, store, command, at_most=1)


def _beside(
    load: str, site: Installation, store: str, command: list[object], at_most: float, **fields: str
) -> Iterator[Figure]:
    """Sends to one quiet person after another for as long as the command runs, and a while after."""
    calls, arrivals, people = [], [], count(QUIET_PEOPLE)

    def probe() -> None:
        number, start = next(people), time.monotonic()
        site.app.notify(**event(number) | {"topic": "quiet", **fields})
        calls.append(time.monotonic() - start)
        arrivals.append(site.receiver.wait(range(number, number + 1)).last - start)
        time.sleep(PAUSE)

    with site.worker() as worker, connect(site.app.settings.database) as connection:
        probe()
        del calls[:], arrivals[:]  # the first waited for the worker to start
        start = time.monotonic()
        with started(command, stdout=subprocess.DEVNULL) as loading:
            while loading.poll() is None:
                probe()
        if loading.returncode:
            raise Failed(f"the load ended with status {loading.returncode}")
        ended = time.monotonic()
        while time.monotonic() < ended + AFTERWARDS and has_pending(connection):
            probe()
        peak = max(peak_mib([worker.pid]))
    note = f"the slowest of {len(calls)}; the load took {ended - start:.1f} s to store"
    yield Figure(f"Beside {load}: call to arrival", store, max(arrivals), "s", at_most=at_most, note=note)
    yield Figure(f"Beside {load}: `notify`", store, max(calls), "s", at_most=at_most)
    yield Figure(f"Beside {load}: the worker's peak memory", store, peak, "MiB", at_most=MOST_MIB)
