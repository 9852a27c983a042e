"""The faults. Each does its harm, then mends what an operator would. `turn` counts the rounds of a run."""

import asyncio
import resource
import signal
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from benchmarks.faults.cluster import Node
from benchmarks.faults.proxy import Verdict, let_pass
from benchmarks.faults.receivers import Request
from benchmarks.faults.services import until
from benchmarks.faults.testbed import Testbed
from tactful.engine.housekeeping.upkeep import clean_up

_MISBEHAVIOURS = ("hang", "reset", "trickle_head", "trickle_body", "refuse_429", "refuse_500")


async def nothing(testbed: Testbed, turn: int) -> None:
    pass


@asynccontextmanager
async def _caught_sending(testbed: Testbed) -> AsyncIterator[tuple[Node, Request]]:
    """Holds back all answers for a moment. Yields a process that waits for one, and its request."""
    held: list[Request] = []
    usual, testbed.receivers.treat = testbed.receivers.treat, lambda request: (request.keep(), held.append(request))
    try:
        await until(lambda: held, "a request")
        yield testbed.cluster.owner_of(held[0].client_port), held[0]
    finally:
        testbed.receivers.treat = usual
        for request in held:
            request.answer()


async def terminate(testbed: Testbed, turn: int) -> None:
    async with _caught_sending(testbed) as (node, _):
        node.process.send_signal(signal.SIGTERM)
        await asyncio.sleep(0.2)
    await _start_again(testbed, node)


async def restart(testbed: Testbed, node: Node) -> None:
    node.process.send_signal(signal.SIGTERM)
    await _start_again(testbed, node)


async def _start_again(testbed: Testbed, node: Node) -> None:
    await until(lambda: node.process.poll() is not None, f"{node.name} to end on SIGTERM")
    if node.process.returncode:
        testbed.ledger.problems.append(f"{node.name} ended with status {node.process.returncode} on SIGTERM")
    node.start()
    testbed.ledger.notes["SIGTERMs"] += 1
    await testbed.all_at_work()


async def kill(testbed: Testbed, turn: int) -> None:
    """One process that is sending, and every other time a random server as well."""
    servers = [node for node in testbed.cluster if node.port]
    async with _caught_sending(testbed) as (sender, _):
        victims = {sender, testbed.rng.choice(servers)} if servers and turn % 2 else {sender}
        await asyncio.gather(*(node.end(signal.SIGKILL) for node in victims))
    for node in victims:
        node.start()
        testbed.ledger.notes["SIGKILLs"] += 1
    await testbed.all_at_work()


async def stall(testbed: Testbed, turn: int) -> None:
    """The process wakes while another is sending its message, and finds that its own attempt failed."""
    async with _caught_sending(testbed) as (node, first):
        node.process.send_signal(signal.SIGSTOP)
        first.refuse_500(close=True)
    usual, taken_over = testbed.receivers.treat, []

    def treat(request: Request) -> None:
        if request.arrival.id == first.arrival.id and not taken_over:
            request.keep()
            taken_over.append(request)
        else:
            usual(request)

    testbed.receivers.treat = treat
    await until(lambda: taken_over, "another worker to take over")
    node.process.send_signal(signal.SIGCONT)
    await asyncio.sleep(1)
    testbed.receivers.treat = usual
    taken_over[0].answer()
    testbed.ledger.notes["stalls past the lease"] += 1


async def break_postgres(testbed: Testbed, turn: int) -> None:
    await (_cut_transactions if turn % 2 else _crash_postgres)(testbed, turn)


async def _crash_postgres(testbed: Testbed, turn: int) -> None:
    await asyncio.to_thread(testbed.postgres.crash)
    await asyncio.sleep(testbed.rng.uniform(0.2, 1.5) * testbed.lease)
    # Frozen, so that the claims are read just as the crash left them.
    testbed.cluster.signal(signal.SIGSTOP)
    await testbed.postgres.start()
    await testbed.note_claims(testbed.lease)
    testbed.cluster.signal(signal.SIGCONT)
    testbed.ledger.notes["PostgreSQL crashes"] += 1


async def _cut_transactions(testbed: Testbed, turn: int) -> None:
    """Mostly at COMMIT, before or after the server has it, so that the client cannot know which."""

    def judge(chunk: bytes) -> Verdict:
        is_hit = testbed.rng.random() < (0.3 if b"COMMIT" in chunk else 0.02)
        return testbed.rng.choice(["cut", "pass and cut"]) if is_hit else "pass"

    before, testbed.proxy.judge = testbed.proxy.interventions, judge
    await until(lambda: testbed.proxy.interventions >= before + 20, "transactions to cut")
    testbed.proxy.judge = let_pass
    testbed.proxy.cut_all()
    testbed.ledger.notes["transactions cut"] += testbed.proxy.interventions - before


async def drop_broker(testbed: Testbed, turn: int) -> None:
    """Loses an acknowledgement, and then the connection."""
    acknowledgement = bytes([0, 60, 0, 80])  # the class and method of basic.ack
    before = testbed.proxy.interventions
    testbed.proxy.judge = lambda chunk: "cut" if acknowledgement in chunk else "pass"
    await until(lambda: testbed.proxy.interventions > before, "an acknowledgement")
    testbed.proxy.judge = let_pass
    testbed.proxy.cut_all()
    testbed.ledger.notes["batches stored but not acknowledged"] += 1


async def misbehave(testbed: Testbed, turn: int) -> None:
    """Every receiver mistreats a third of its requests, until it has misbehaved in each way ten times."""
    script = testbed.rng.sample(_MISBEHAVIOURS * 10, k=10 * len(_MISBEHAVIOURS))

    def treat(request: Request) -> None:
        how = script.pop() if script and testbed.rng.random() < 1 / 3 else "accept"
        getattr(request, how)()
        testbed.ledger.notes["requests mistreated"] += how != "accept"

    testbed.receivers.treat = treat


async def two_at_once(testbed: Testbed, turn: int) -> None:
    """The receivers misbehave beside each of the other faults in turn."""
    await misbehave(testbed, turn)
    others = [_crash_postgres, kill, stall, _cut_transactions, terminate]
    await others[turn % len(others)](testbed, turn)


async def sweep(testbed: Testbed, turn: int) -> None:
    """Cleans up without a pause, until all that was accepted has arrived."""
    is_last = False
    while not is_last:
        is_last = not testbed.ledger.missing
        people = set(await testbed.sql("id FROM tactful_recipients"))
        deleted = await testbed.call(clean_up, testbed.app.engine)
        people -= set(await testbed.sql("id FROM tactful_recipients"))
        testbed.ledger.notes.update({"messages deleted": deleted["messages"], "recipients deleted": len(people)})


async def fill_disk(testbed: Testbed, turn: int) -> None:
    """No file of the cluster's can grow past 64 KiB, until past the lease. The log is emptied to start below that."""
    with closing(sqlite3.connect(testbed.folder / "tactful.db", timeout=30, check_same_thread=False)) as connection:
        _limit_files(testbed, 64 * 1024)
        await asyncio.to_thread(connection.execute, "PRAGMA wal_checkpoint(TRUNCATE)")
    await asyncio.sleep(1.2 * testbed.lease)
    _limit_files(testbed, resource.RLIM_INFINITY)
    testbed.ledger.notes["times full"] += 1


def _limit_files(testbed: Testbed, size: int) -> None:
    for node in testbed.cluster:
        resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
