"""Celery on Redis, with no results, gossip or heartbeat. BENCHMARK_REDIS names the server."""

import os
import warnings
from pathlib import Path

from celery import Celery
from redis import Redis

from benchmarks.contenders.protocol import Calls, make_calls_on_request, read_arguments
from benchmarks.contenders.webhook import post
from benchmarks.workload import event

trial, role = read_arguments()
REDIS = os.environ.get("BENCHMARK_REDIS", "redis://127.0.0.1:6379")
PREFIX = f"tactful-bench-{Path(trial.folder).name}:"

app = Celery(broker=REDIS)
app.conf.update(
    broker_transport_options={"global_keyprefix": PREFIX},
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=64,
)


@app.task(name="send")
def send(fields: dict) -> None:
    post(trial.url, fields)


def enqueue(events: list[dict]) -> None:
    with app.producer_or_acquire() as producer:
        for each in events:
            send.apply_async([each], producer=producer)


def prepare(people: range) -> Calls:
    events = list(map(event, people))
    return lambda: enqueue(events)


if role == "work":
    lean = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    os.environ["C_FORCE_ROOT"] = "1"
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    app.worker_main(["--quiet", "worker", f"--concurrency={trial.processes}", "--loglevel=error", *lean])
else:
    try:
        make_calls_on_request(prepare, workers=1)
    finally:
        with Redis.from_url(REDIS) as redis:
            for key in redis.scan_iter(f"{PREFIX}*"):
                redis.delete(key)
