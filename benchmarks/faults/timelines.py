"""How a scenario goes: when events come in, and when the faults are injected."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta

from benchmarks.faults import intake
from benchmarks.faults.receivers import Request
from benchmarks.faults.services import LONG, until
from benchmarks.faults.testbed import Testbed
from benchmarks.faults.workload import Event, for_everyone

Injection = Callable[[Testbed, int], Awaitable[None]]
Intake = Callable[[Testbed, list[Event]], Awaitable[None]]
Timeline = Callable[[Testbed], Awaitable[None]]


async def start_cluster(testbed: Testbed) -> None:
    testbed.start(testbed.size.workers, testbed.size.servers)
    await testbed.all_at_work()


async def all_arrived(testbed: Testbed) -> None:
    await until(lambda: not testbed.ledger.missing, "all that was accepted", LONG)


async def in_rounds(inject: Injection, accept: Intake, testbed: Testbed) -> None:
    """Each round's fault happens while its events are both coming in and going out.

    The first round also brings the whole group a digest's items, and the last a batch. Digests leave in the later half.
    """
    await start_cluster(testbed)
    ledger, rounds, members = testbed.ledger, testbed.size.rounds, testbed.workload.members
    with_digests = range(rounds - rounds // 2, rounds) if testbed.setup.digests else ()
    for turn, portion in enumerate(testbed.workload.portions(rounds)):
        cut = int(len(portion) * testbed.rng.uniform(0.3, 0.7))
        goal = len(ledger.seen) + cut // 5
        await accept(testbed, portion[:cut])
        await until(lambda goal=goal: len(ledger.seen) >= goal, "deliveries", LONG, 0.001)
        async with asyncio.TaskGroup() as together:
            together.create_task(inject(testbed, turn))
            together.create_task(accept(testbed, portion[cut:]))
            for feature in testbed.features:
                together.create_task(feature.add_events(turn))
            if turn == 0 and with_digests:
                together.create_task(intake.library(testbed, for_everyone("digest")))
            if turn == rounds - 1:
                together.create_task(intake.library(testbed, for_everyone("news.last")))
            if turn in with_digests:
                together.create_task(_send_digests(testbed, members[with_digests.index(turn) :: len(with_digests)]))


async def _send_digests(testbed: Testbed, recipients: list[str]) -> None:
    """An event that the broker still holds is not accepted yet, and would rightly go into the next digest."""
    named = sum(event["topic"] == "digest" for event in testbed.workload.events)
    stored = """count(*) FROM tactful_events WHERE topic = 'digest' AND substr(audience, 3, 4) = 'user'"""
    while testbed.setup.broker and (await testbed.sql(stored))[0][0] < named:
        await asyncio.sleep(0.2)
    await testbed.make_digests_due(recipients)


async def from_backlog(inject: Injection, testbed: Testbed) -> None:
    """All is queued first, with an overdue batch and digest for the whole group. One worker meets up to five faults."""
    ledger, overdue = testbed.ledger, for_everyone("news.overdue") + for_everyone("digest")
    await testbed.notify(overdue, ago=timedelta(days=2))
    ledger.accepted(overdue)
    await intake.library(testbed, testbed.workload.events)
    goals = sorted(testbed.rng.sample(range(len(ledger.owed) // 2), min(5, testbed.size.rounds)))
    testbed.start(workers=1, servers=0)
    for turn, goal in enumerate(goals):
        await until(lambda goal=goal: len(ledger.seen) >= goal, "deliveries", LONG, 0.001)
        await inject(testbed, turn)


async def beside_a_hanging_receiver(testbed: Testbed) -> None:
    """Times the other receivers' share of a portion, with the first one healthy and hanging by turns."""
    await start_cluster(testbed)
    ledger, seconds, counts = testbed.ledger, [0.0, 0.0], [0, 0]
    warm_up, *portions = testbed.workload.portions(1 + 2 * max(1, testbed.size.rounds // 4))
    await intake.http(testbed, warm_up)
    for turn, portion in enumerate(portions):
        await all_arrived(testbed)
        hung: list[Request] = []
        if hangs := turn % 2:
            testbed.receivers.treat = lambda each, hung=hung: each.accept() if each.receiver else hung.append(each)
        others = {each for each in ledger.notifications_of(portion) if testbed.receiver_of[each[0]]}
        counts[hangs] += len(others)
        start = time.monotonic()
        await intake.http(testbed, portion)
        await until(lambda others=others: others <= ledger.seen, "the healthy receivers", LONG)
        seconds[hangs] += time.monotonic() - start
        testbed.receivers.treat = Request.accept
        ledger.notes["requests left hanging"] += len(hung)
        for request in hung:
            request.refuse_500()
    healthy, beside = (count / taken for count, taken in zip(counts, seconds, strict=True))
    ledger.notes["% of their rate kept by the others"] = round(100 * beside / healthy)
