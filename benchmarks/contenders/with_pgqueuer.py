"""PgQueuer on asyncpg and uvloop. Its jobs post with aiohttp, or push with pywebpush."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import aiohttp
import asyncpg
import msgspec
import uvloop
from pgqueuer import Job, Queries, QueueManager

from benchmarks.contenders.script import Calls, read_orders, take_turns
from benchmarks.contenders.webhook import request_for
from benchmarks.workload import CONTACT, Heat, chunks, event, person, subscription

BATCH, IN_HAND = 100, 400  # the fastest of four pairs tried, from (100, 200) to (500, 2_000)


def produce(heat: Heat, runner: asyncio.Runner) -> None:
    queries = Queries.from_asyncpg_connection(runner.run(asyncpg.connect(heat.database)))
    runner.run(queries.install())

    async def enqueue(events: list[dict]) -> None:
        if heat.job.calls == "single":
            for each in events:
                await queries.enqueue("send", msgspec.json.encode(each))
            return
        for some in chunks(events):
            await queries.enqueue(["send"] * len(some), list(map(msgspec.json.encode, some)), [0] * len(some))

    def prepare(people: range) -> Calls:
        events = list(map(event, people))
        if heat.job.channel == "push":
            for number, each in zip(people, events, strict=True):
                each["subscription"] = subscription(heat.url, person(number))
        return lambda: runner.run(enqueue(events))

    take_turns(prepare, workers=heat.processes)


def poster(heat: Heat, session: aiohttp.ClientSession) -> Callable[[Job], Awaitable[None]]:
    url = heat.url

    async def post(job: Job) -> None:
        headers, body = request_for(msgspec.json.decode(job.payload))
        async with session.post(url, data=body, headers=headers) as reply:
            reply.raise_for_status()

    return post


def pusher(heat: Heat, session: aiohttp.ClientSession) -> Callable[[Job], Awaitable[None]]:
    from py_vapid import Vapid
    from pywebpush import WebPusher

    # Signed once: pywebpush's own `webpush()` would sign for every message.
    (vapid := Vapid()).generate_keys()
    headers = vapid.sign({"sub": CONTACT, "aud": heat.url, "exp": int(time.time()) + 3600})

    async def push(job: Job) -> None:
        fields = msgspec.json.decode(job.payload)
        shown = {"title": fields["title"], "body": fields["body"], "navigate": fields["link"]}
        payload = {"web_push": 8030, "notification": shown | {"lang": "en", "tag": f"msg_{job.id:022}"}}
        sender = WebPusher(fields["subscription"], aiohttp_session=session)
        reply = await sender.send_async(msgspec.json.encode(payload), dict(headers), ttl=86400)
        reply.raise_for_status()

    return push


async def work(heat: Heat) -> None:
    manager = QueueManager(Queries.from_asyncpg_connection(await asyncpg.connect(heat.database)))
    connections = aiohttp.TCPConnector(limit=1_000 if heat.job.delay else 100)
    async with aiohttp.ClientSession(connector=connections) as session:
        manager.entrypoint("send")((pusher if heat.job.channel == "push" else poster)(heat, session))
        await manager.run(batch_size=BATCH, max_concurrent_tasks=IN_HAND)


if __name__ == "__main__":
    heat, role = read_orders()
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        if role == "work":
            runner.run(work(heat))
        else:
            produce(heat, runner)
