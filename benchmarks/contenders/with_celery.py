"""Celery on Redis, with no results, gossip or heartbeat. BENCHMARK_REDIS names the server."""

import os
from pathlib import Path

from celery import Celery
from redis import Redis

from benchmarks.contenders.script import Calls, read_orders, take_turns
from benchmarks.contenders.webhook import post
from benchmarks.workload import event

heat, role = read_orders()
REDIS = os.environ.get("BENCHMARK_REDIS", "redis://127.0.0.1:6379")
PREFIX = f"tactful-bench-{Path(heat.folder).name}:"

app = Celery(broker=REDIS)
app.conf.update(
    broker_transport_options={"global_keyprefix": PREFIX},
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=64,
)


@app.task(name="send")
def send(fields: dict) -> None:
    post(heat.url, fields)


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
    app.worker_main(["--quiet", "worker", f"--concurrency={heat.processes}", "--loglevel=error", *lean])
else:
    try:
        take_turns(prepare, workers=1)
    finally:
        with Redis.from_url(REDIS) as redis:
            for key in redis.scan_iter(f"{PREFIX}*"):
                redis.delete(key)
