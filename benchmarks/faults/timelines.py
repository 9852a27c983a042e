"""How a scenario goes: when events come in, and when the faults inject."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from benchmarks.faults import intake
from benchmarks.faults.receivers import Request
from benchmarks.faults.services import until
from benchmarks.faults.testbed import Testbed
from benchmarks.faults.workload import Event

Injection = Callable[[Testbed, int], Awaitable[None]]
Intake = Callable[[Testbed, list[Event]], Awaitable[None]]

_LONG = 3600.0  # the run's own watch for progress ends a wait sooner


class Size(NamedTuple):
    events: int = 100_000
    rounds: int = 10
    workers: int = 3
    servers: int = 2


async def in_rounds(inject: Injection, accept: Intake, testbed: Testbed, size: Size) -> None:
    """Each round's fault strikes while its events are both coming in and going out."""
    testbed.start(size.workers, size.servers)
    await testbed.all_at_work()
    with_digests = range(size.rounds - size.rounds // 2, size.rounds)
    for turn, portion in enumerate(testbed.workload.portions(size.rounds)):
        cut = int(len(portion) * testbed.rng.uniform(0.3, 0.7))
        goal = len(testbed.ledger.seen) + cut // 5
        await accept(testbed, portion[:cut])
        await until(lambda goal=goal: len(testbed.ledger.seen) >= goal, "deliveries", _LONG, 0.001)
        async with asyncio.TaskGroup() as together:
            together.create_task(inject(testbed, turn))
            together.create_task(accept(testbed, portion[cut:]))
            if turn in with_digests:
                share = testbed.workload.recipients[with_digests.index(turn) :: len(with_digests)]
                together.create_task(testbed.call_in_digests(share))


async def from_backlog(inject: Injection, testbed: Testbed, size: Size) -> None:
    """All is queued first. One worker works it off, and is struck five times."""
    await intake.library(testbed, testbed.workload.events)
    goals = sorted(testbed.rng.sample(range(size.events // 2), 5))
    testbed.start(workers=1, servers=0)
    for turn, goal in enumerate(goals):
        await until(lambda goal=goal: len(testbed.ledger.seen) >= goal, "deliveries", _LONG, 0.001)
        await inject(testbed, turn)


async def beside_a_hanging_receiver(testbed: Testbed, size: Size) -> None:
    """Times the other receivers' share of a portion, with the first one healthy and hanging by turns."""
    testbed.start(size.workers, size.servers)
    await testbed.all_at_work()
    ledger, seconds, counts = testbed.ledger, [0.0, 0.0], [0, 0]
    warm_up, *portions = testbed.workload.portions(1 + 2 * max(1, size.rounds // 4))
    await intake.http(testbed, warm_up)
    for turn, portion in enumerate(portions):
        await until(lambda: ledger.owed <= ledger.seen, "the last portion", _LONG, 0.1)
        hung: list[Request] = []
        if hangs := turn % 2:
            testbed.receivers.treat = lambda each, hung=hung: each.accept() if each.receiver else hung.append(each)
        others = [(id, event["title"]) for event in portion for id in event["to"] if testbed.receiver_of[id]]
        counts[hangs] += len(others)
        start = time.monotonic()
        await intake.http(testbed, portion)
        while others:
            await until(lambda others=others: others[-1] in ledger.seen, "the healthy receivers", _LONG)
            others = [each for each in others if each not in ledger.seen]
        seconds[hangs] += time.monotonic() - start
        testbed.receivers.treat = Request.accept
        ledger.notes["requests left hanging"] += len(hung)
        for request in hung:
            request.refuse_500()
    ledger.notes["% of their rate kept by the others"] = round(
        100 * (counts[1] / seconds[1]) / (counts[0] / seconds[0])
    )
