"""Whether speed and memory hold when there is much to do, or much stored."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from statistics import median

from benchmarks.options import Options
from benchmarks.results import Figure
from benchmarks.rows.comparisons import chosen_processes
from benchmarks.support.cloning import WAITING_EACH, fill
from benchmarks.support.databases import count_events, wait_for_fan_out
from benchmarks.support.installation import installed
from benchmarks.support.large import large_database, population
from benchmarks.support.processes import Failed, cpu_seconds, peak_mib, settle
from benchmarks.support.setup import DIGESTED, perform
from benchmarks.support.trial import run_trial, tactful_on
from benchmarks.workload import Job, chunks, event, person

TENTHS = {
    "bulk webhooks": Job(count=4_000),
    "single calls": Job("single", count=1_000),
    "group members": Job("group", count=4_000),
    "emails": Job(channel="email", count=600),
    "pushes": Job(channel="push", count=1_000),
}


def one_process(options: Options) -> Iterator[Figure]:
    job = Job(count=options.scaled(Job().count))
    runs = [run_trial(tactful_on("sqlite"), job, 1) for _ in range(options.runs)]
    rate = job.count / median(run.seconds for run in runs)
    yield Figure("Webhooks in one process", "sqlite", rate, "/s", at_least=4_000)
    yield Figure("Its peak memory", "sqlite", max(run.peak_mib for run in runs), "MiB", at_most=150)


def digests(options: Options) -> Iterator[Figure]:
    """One run. The clock includes the worker's start, since the digests are due before it."""
    people = population(options)
    for store in options.stores:
        processes = chosen_processes("bulk", tactful_on(store), options)[-1]
        with installed(store) as site:
            fill(site, people, history_each=0, due=True)
            start = time.monotonic()
            with site.worker(processes) as worker:
                site.receiver.wait(range(1))
                urgent = {}
                for number in range(people, people + 5):
                    sent_at = time.monotonic()
                    urgent[sent_at] = site.latency(
                        number, partial(site.app.notify, **event(number), severity="critical")
                    )
                    time.sleep(min(1, options.scale) / 2)
                last, peak = site.receiver.wait(range(people)).last, max(peak_mib([worker.pid]))
            if (counts := [each.count for each in site.app.messages(recipient=person(0)).items]) != [WAITING_EACH]:
                raise Failed(f"one person's items left in messages of {counts}")
        what = f"Digests of {people * WAITING_EACH:,} items for {people:,} people"
        yield Figure(what, store, last - start, "s", at_most=60, note=f"processes: {processes}")
        meanwhile = [seconds for sent_at, seconds in urgent.items() if sent_at < last]
        note = f"the slowest of {len(meanwhile)}" if meanwhile else "the digests were out first"
        yield Figure("A critical message meanwhile", store, max(meanwhile, default=None), "s", at_most=1, note=note)
        yield Figure("A worker's peak memory meanwhile", store, peak, "MiB", at_most=150)


def fan_out(options: Options) -> Iterator[Figure]:
    """The items wait for a digest, so the workers do nothing but fan out."""
    if "postgres" not in options.stores:
        return
    events = [event(number) | {"topic": DIGESTED} for number in range(options.scaled(40_000))]
    for count in 1, 2:
        with installed("postgres") as site, ExitStack() as stack:
            pids = [stack.enter_context(site.worker()).pid for _ in range(count)]
            site.latency(0, partial(site.app.notify, **event(0)))
            settle(pids)
            before, start = [cpu_seconds([pid]) for pid in pids], time.monotonic()
            for some in chunks(events):
                site.app.notify_many(some)
            wait_for_fan_out(site.app.settings.database)
            rate = len(events) / (time.monotonic() - start)
            spent = [cpu_seconds([pid]) - seconds for pid, seconds in zip(pids, before, strict=True)]
        yield Figure(f"Fan-out by {'two workers' if count > 1 else 'one worker'}", "postgres", rate, "/s")
    yield Figure("The less busy one's share of their CPU time", "postgres", 100 * min(spent) / sum(spent), "%", 25)


def schedules(options: Options) -> Iterator[Figure]:
    """They are yearly, and were set just over a year ago. The clock includes the worker's start."""
    people = range(options.scaled(100_000))
    for store in options.stores:
        with installed(store) as site:
            with site.in_the_past(timedelta(days=367)) as earlier:
                for some in chunks(people, 10_000):
                    calls = ({"name": person(n), "cron": "0 0 1 1 *", "call": event(n)} for n in some)
                    perform(earlier, "set_schedule", calls)
            start = time.monotonic()
            with site.worker(chosen_processes("bulk", tactful_on(store), options)[-1]):
                while count_events(site.app.settings.database) < len(people) and time.monotonic() < start + 300:
                    time.sleep(0.2)
                performed, arrived = time.monotonic() - start, site.receiver.wait(people)
            if arrived.repeats:
                raise Failed(f"{arrived.repeats:,} schedules were performed twice")
        note = f"the last message arrived after {arrived.last - start:.1f} s"
        yield Figure(f"{len(people):,} schedules due together", store, performed, "s", at_most=30, note=note)


def history(options: Options) -> Iterator[Figure]:
    job = Job(count=options.scaled(Job().count))
    for store in options.stores:
        contender, large = tactful_on(store), large_database(store, options)
        processes = chosen_processes("bulk", contender, options)[-1]
        pairs = [
            [run_trial(contender, job, processes, database=url) for url in ("", large)] for _ in range(options.runs)
        ]
        empty, full = (job.count / median(run.seconds for run in runs) for runs in zip(*pairs, strict=True))
        what = "Bulk webhooks on the large database, against an empty one"
        yield Figure(what, store, 100 * full / empty, "%", at_least=80, note=f"{full:,.0f} and {empty:,.0f} a second")


def tenfold(options: Options) -> Iterator[Figure]:
    """One run of each size, in one process."""
    for store in options.stores:
        peaks = []
        for name, job in TENTHS.items():
            count = options.scaled(job.count)
            small, large = (run_trial(tactful_on(store), job.with_count(count * times), 1) for times in (1, 10))
            peaks.append(large.peak_mib)
            what, note = (
                f"Time for {10 * count:,} {name} against {count:,}",
                f"{large.seconds:.2f} and {small.seconds:.2f} s",
            )
            yield Figure(what, store, large.seconds / small.seconds, "×", at_most=11, note=note)
        yield Figure("A worker's peak memory in any of these", store, max(peaks), "MiB", at_most=150)
