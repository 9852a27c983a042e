"""PgQueuer on asyncpg and uvloop. Its jobs post with aiohttp, or push with pywebpush."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

import aiohttp
import asyncpg
import msgspec
import uvloop
from pgqueuer import Job, Queries, QueueManager

from benchmarks.contenders.protocol import Calls, make_calls_on_request, read_arguments
from benchmarks.contenders.webhook import request_for
from benchmarks.workload import CONTACT, Trial, chunks, event, person, subscription

BATCH, MOST_TASKS = 100, 400  # the fastest of four pairs tried, from (100, 200) to (500, 2_000)

Handler = Callable[[Job], Awaitable[None]]
OpenHandler = Callable[[Trial], AbstractAsyncContextManager[Handler]]


def produce(trial: Trial, runner: asyncio.Runner) -> None:
    queries = Queries.from_asyncpg_connection(runner.run(asyncpg.connect(trial.database)))
    runner.run(queries.install())

    async def enqueue(events: list[dict]) -> None:
        if trial.job.calls == "single":
            for each in events:
                await queries.enqueue("send", msgspec.json.encode(each))
            return
        for some in chunks(events):
            await queries.enqueue(["send"] * len(some), list(map(msgspec.json.encode, some)), [0] * len(some))

    def prepare(people: range) -> Calls:
        events = list(map(event, people))
        for number, each in zip(people, events, strict=True):
            if trial.job.channel == "push":
                each["subscription"] = subscription(trial.url, person(number))
            elif trial.job.hosts:
                each["url"] = trial.own_url(number)
        return lambda: runner.run(enqueue(events))

    make_calls_on_request(prepare, workers=trial.processes)


def poster(trial: Trial, session: aiohttp.ClientSession) -> Handler:
    url = trial.url

    async def post(job: Job) -> None:
        headers, body = request_for(fields := msgspec.json.decode(job.payload))
        async with session.post(fields.get("url", url), data=body, headers=headers) as reply:
            reply.raise_for_status()

    return post


def pusher(trial: Trial, session: aiohttp.ClientSession) -> Handler:
    from py_vapid import Vapid
    from pywebpush import WebPusher

    # Signed once: pywebpush's own `webpush()` would sign for every message.
    (vapid := Vapid()).generate_keys()
    headers = vapid.sign({"sub": CONTACT, "aud": trial.url, "exp": int(time.time()) + 3600})

    async def push(job: Job) -> None:
        fields = msgspec.json.decode(job.payload)
        shown = {"title": fields["title"], "body": fields["body"], "navigate": fields["link"]}
        payload = {"web_push": 8030, "notification": shown | {"lang": "en", "tag": f"msg_{job.id:022}"}}
        sender = WebPusher(fields["subscription"], aiohttp_session=session)
        reply = await sender.send_async(msgspec.json.encode(payload), dict(headers), ttl=86400)
        reply.raise_for_status()

    return push


def connection_limit(trial: Trial) -> int:
    return 1_000 if trial.job.delay or trial.job.hosts else 100


@asynccontextmanager
async def with_aiohttp(trial: Trial) -> AsyncIterator[Handler]:
    tls = ssl.create_default_context(cafile=trial.ca_file)
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=connection_limit(trial), ssl=tls)) as session:
        yield (pusher if trial.job.channel == "push" else poster)(trial, session)


async def work(trial: Trial, open_handler: OpenHandler) -> None:
    manager = QueueManager(Queries.from_asyncpg_connection(await asyncpg.connect(trial.database)))
    async with open_handler(trial) as handler:
        manager.entrypoint("send")(handler)
        await manager.run(batch_size=BATCH, max_concurrent_tasks=MOST_TASKS)


def run(open_handler: OpenHandler) -> None:
    trial, role = read_arguments()
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        if role == "work":
            runner.run(work(trial, open_handler))
        else:
            produce(trial, runner)


if __name__ == "__main__":
    run(with_aiohttp)
