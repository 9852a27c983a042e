"""The ways to hand events over. Each returns once all are accepted, and writes them into the ledger."""

import asyncio
import json
import sys
from itertools import cycle

import aiohttp

from benchmarks.faults.cluster import ENVIRONMENT
from benchmarks.faults.testbed import Testbed
from benchmarks.faults.workload import Event, keyed

_CLIENTS = 4
_SIZES = (1, 10, 100, 50)  # a single event takes another path than an array


async def http(testbed: Testbed, events: list[Event]) -> None:
    """As a careful client would: with keys, and again at another server until one answers 202."""
    rest, sizes = keyed(events)[::-1], cycle(_SIZES)
    ports = cycle(node.port for node in testbed.cluster if node.port)

    async def post(some: list[Event]) -> bool:
        try:
            async with testbed.http.post(f"http://127.0.0.1:{next(ports)}/v1/events", json=some) as reply:
                await reply.read()
        except aiohttp.ClientError:
            return False
        if reply.status == 503:
            testbed.ledger.notes["answers of 503"] += 1
        elif reply.status != 202:
            testbed.ledger.problems.append(f"a server answered {reply.status}")
        return reply.status == 202

    async def client() -> None:
        while some := [rest.pop() for _ in range(min(next(sizes), len(rest)))]:
            while not await post(some):
                await asyncio.sleep(0.05)
            testbed.ledger.accepted(some)

    await asyncio.gather(*(client() for _ in range(_CLIENTS)))


async def broker(testbed: Testbed, events: list[Event]) -> None:
    """Without keys, so that only the message's id stands between a redelivery and a second notification."""
    import aio_pika

    for start in range(0, len(events), 200):
        some = events[start : start + 200]
        messages = [aio_pika.Message(json.dumps(each).encode(), message_id=each["title"]) for each in some]
        await asyncio.gather(*(testbed.queue.channel.default_exchange.publish(m, testbed.queue.name) for m in messages))
        testbed.ledger.accepted(some)


async def library(testbed: Testbed, events: list[Event]) -> None:
    await testbed.notify(events)
    testbed.ledger.accepted(events)


async def forked_writers(testbed: Testbed, events: list[Event]) -> None:
    """Without keys and without a second try: any error is a fault."""
    command = sys.executable, "-m", "benchmarks.faults.writers"
    pipe = asyncio.subprocess.PIPE
    program = await asyncio.create_subprocess_exec(
        *command, cwd=testbed.folder, env=ENVIRONMENT, stdin=pipe, stderr=pipe
    )
    _, errors = await program.communicate(json.dumps(events).encode())
    if program.returncode:
        testbed.ledger.problems.append(f"a writer failed: {errors.decode()[-200:]}")
    testbed.ledger.accepted(events)
    testbed.ledger.notes["forks into eight writers"] += 1
