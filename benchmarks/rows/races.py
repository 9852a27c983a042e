"""The rows in which Tactful and its peers do the same job in turn."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

from msgspec.structs import replace

from benchmarks.contenders.floor import draft_of
from benchmarks.options import Options
from benchmarks.results import Figure, QueuedItem, best, load
from benchmarks.rig.databases import scratch_folder
from benchmarks.rig.heat import Contender, run_heat
from benchmarks.rig.processes import RESULTS
from benchmarks.rig.setup import configure
from benchmarks.rig.slow_disk import SlowDisk, slow_disk
from benchmarks.workload import Job, event
from tactful.content.compose import Composer

FLOOR = Contender("Floor", "floor", "none")
PGQUEUER = Contender("PgQueuer", "with_pgqueuer", "postgres")
PYWEBPUSH = PGQUEUER._replace(name="PgQueuer with pywebpush")
HUEY = Contender("Huey", "with_huey", "sqlite", most=3_000)
CELERY = Contender("Celery", "with_celery", "redis", most=3_000)
POST_OFFICE = Contender("django-post-office", "with_post_office", "postgres", most=3_000)


def tactful_on(store: str) -> Contender:
    return Contender("Tactful", "product", store)


@dataclass(frozen=True)
class Race:
    title: str
    job: Job
    peers: tuple[Contender, ...] = ()
    times_best_peer: float | None = None
    processes_from: str = ""  # the row whose choice of one process or two holds here too
    floor_from: str = ""  # the row that makes the same sends

    def __call__(self, options: Options) -> list[QueuedItem]:
        """Round by round, so that a slow minute is slow for all. The first round tries each number of processes."""
        if POST_OFFICE in self.peers:
            _keep_email()
        contenders = [*map(tactful_on, options.stores), *self.peers, *[FLOOR] * (not self.floor_from)]
        field = [(each, self._entries(each, options)) for each in contenders if options.includes(each.name)]
        with slow_disk() if self.job.slow_sync else nullcontext() as disk:
            for _ in range(options.runs):
                for contender, entries in field:
                    for entry in best(entries) if entries[0].runs else entries:
                        self._run(contender, entry, disk)
        return [entry for _, entries in field for entry in entries]

    def _entries(self, contender: Contender, options: Options) -> list[QueuedItem]:
        count = options.scaled(min(self.job.count, contender.most or self.job.count))
        known = chosen_processes(self.processes_from, contender, options)
        return [QueuedItem(contender.name, contender.store, each, count) for each in known]

    def _run(self, contender: Contender, entry: QueuedItem, disk: SlowDisk | None) -> None:
        run = run_heat(contender, replace(self.job, count=entry.count), entry.processes, disk)
        entry.runs.append(run)
        cpu = ", ".join(f"{role} {seconds / entry.count * 1e6:.0f}" for role, seconds in run.cpu.items())
        speed = f"{entry.count / run.seconds:,.0f}/s (calls took {run.calling_seconds:.2f} of {run.seconds:.2f} s)"
        print(f"  {entry.label} ×{entry.processes}: {speed}, {run.peak_mib:.0f} MiB, CPU µs each: {cpu}", flush=True)


def chosen_processes(row: str, contender: Contender, options: Options) -> list[int]:
    """The best number in that row, or all to try if it has not been run."""
    result = load(row) if row and len(options.processes) > 1 else None
    entries = best(result.entries) if result and result.scale == options.scale else []
    same = [each.processes for each in entries if (each.name, each.store) == (contender.name, contender.store)]
    return same or options.processes


def one_process(options: Options) -> Iterator[Figure]:
    entry = Race("", Job())(Options(options.runs, options.scale, ["sqlite"], ["tactful"], [1]))[0]
    yield Figure("Webhooks in one process", "sqlite", entry.rate, "/s", at_least=4_000)
    yield Figure("Its peak memory", "sqlite", entry.peak_mib, "MiB", at_most=150)


def templated_email(options: Options) -> Iterator[Figure]:
    """Compares the CPU time of all but the receiver, which is steadier than the wall clock."""
    for store in options.stores:
        jobs = [Job(channel="email", count=options.scaled(3_000), templated=each) for each in (False, True)]
        entries = [QueuedItem("Tactful", store, 1, job.count) for job in jobs]
        for _ in range(options.runs):
            for job, entry in zip(jobs, entries, strict=True):
                entry.runs.append(run_heat(tactful_on(store), job, 1))
        plain, templated = (sum(map(entry.cpu, ("caller", "workers", "database"))) for entry in entries)
        note = f"{templated:.0f} against {plain:.0f} µs; {entries[1].rate:,.0f} against {entries[0].rate:,.0f} a second"
        extra = 100 * (templated / plain - 1)
        yield Figure("More CPU for a templated email than a plain one", store, extra, "%", at_most=25, note=note)


def _keep_email() -> None:
    """The peer has no design of its own, so it sends a copy of Tactful's."""
    with scratch_folder() as folder, configure(folder, f"sqlite:///{folder}/sample.db", 1, "email") as app:
        (RESULTS / "email.html").write_text(Composer(app.settings).compose(draft_of(event(0), "email")).html)


RACES = {
    "bulk": Race("Webhooks, enqueued in bulk", Job(), (PGQUEUER, CELERY), 2),
    "single": Race(
        "Webhooks, one call at a time",
        Job("single"),
        (PGQUEUER._replace(most=3_000), HUEY, CELERY),
        2,
        floor_from="bulk",
    ),
    "group": Race("One event to a group", Job("group", count=100_000), (PGQUEUER,), 2, "bulk", "bulk"),
    "email": Race("Text and HTML email", Job(channel="email", count=6_000), (POST_OFFICE,), 3),
    "push": Race("Web Push", Job(channel="push", count=10_000), (PYWEBPUSH,), 2),
    "slow-receivers": Race("Webhooks, receivers that take 50 ms", Job(delay=0.05), (PGQUEUER,), 1),
    "slow-disk": Race("Webhooks, 1 ms disk sync", Job(slow_sync=True), (PGQUEUER,), 1, "bulk", "bulk"),
}
