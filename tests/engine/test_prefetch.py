"""A fast channel's worker claims ahead. The clock stands still, so that any machine counts as fast."""

import asyncio
import threading
from collections import Counter

import pytest

from tactful import Outcome
from tactful.engine.workers.threaded import running
from tests.support.server import eventually
from tests.support.turns import HandWorker, tell, titles

CONCURRENCY, QUICK, EVENTS = 4, 200, 500


class Receiver:
    """Takes `QUICK` messages at once, and holds the rest until it is opened."""

    def __init__(self):
        self.titles, self.opened, self.outcome = [], threading.Event(), None

    async def send(self, message, address):
        self.titles.append(message.title)
        if len(self.titles) <= QUICK:
            return None
        while not self.opened.is_set():
            await asyncio.sleep(0.005)
        return self.outcome


def stored(app, table="tactful_queue"):
    return Counter(app.engine.read(lambda work: work.tx.column(f"SELECT state FROM {table}")))


@pytest.fixture
def stalled(make):
    """A worker whose slots are all held, and which has claimed more."""
    app, receiver = make({"type": "custom", "addressed": False}, concurrency=CONCURRENCY, retry=[]), Receiver()
    app.channel("hook")(receiver)
    app.notify_many({"topic": "news", "to": f"p{n}", "title": str(n), "key": str(n)} for n in range(EVENTS))
    with running(worker := app.worker(poll=0.02)):
        try:
            eventually(lambda: len(receiver.titles) == QUICK + CONCURRENCY)
            assert stored(app)["sending"] > 10 * CONCURRENCY
            yield app, worker, receiver
        finally:
            receiver.opened.set()


def test_no_more_than_concurrency_are_sent_and_not_yet_recorded(make):
    app, sent, unrecorded, claimed = make({"type": "custom", "addressed": False}, concurrency=CONCURRENCY), [], [], []

    @app.channel("hook")
    async def send(message, address):
        sent.append(message.id)
        unrecorded.append(len(sent) - stored(app, "tactful_history").total())
        claimed.append(stored(app)["sending"])

    app.notify_many({"topic": "news", "to": f"p{n}"} for n in range(QUICK))
    with app.background():
        eventually(lambda: len(sent) == QUICK)
    assert max(unrecorded) <= CONCURRENCY < max(claimed)


def test_claims_that_wait_too_long_are_given_back_cost_no_step_and_are_reviewed_again(stalled, clock):
    app, _, receiver = stalled
    clock.now += 2
    eventually(lambda: stored(app)["sending"] == CONCURRENCY)
    cancelled = str(QUICK + 2 * CONCURRENCY)
    app.cancel("news", cancelled)
    receiver.opened.set()
    eventually(lambda: not stored(app))
    assert Counter(receiver.titles) == Counter(str(n) for n in range(EVENTS) if str(n) != cancelled)
    assert stored(app, "tactful_history") == {"sent": EVENTS - 1, "skipped": 1}


def test_a_pause_keeps_back_what_was_prefetched(stalled):
    app, _, receiver = stalled
    receiver.outcome = Outcome("paused", "the quota is spent", retry_after=3600)
    receiver.opened.set()
    eventually(lambda: not stored(app)["sending"])
    assert len(receiver.titles) == QUICK + CONCURRENCY
    assert stored(app).total() == EVENTS - QUICK


def test_a_critical_message_passes_what_was_prefetched(stalled):
    app, _, receiver = stalled
    app.notify("fire", to="ada", title="Fire", severity="critical")
    eventually(lambda: stored(app).total() == EVENTS - QUICK + 1)
    receiver.opened.set()
    eventually(lambda: "Fire" in receiver.titles)
    assert receiver.titles.index("Fire") < QUICK + 3 * CONCURRENCY


@pytest.mark.parametrize("ending", ["stop", "abort"])
def test_an_ending_worker_leaves_nothing_claimed(stalled, ending):
    app, worker, receiver = stalled
    getattr(worker, ending)()
    if ending == "stop":
        receiver.opened.set()
    eventually(lambda: not stored(app)["sending"])
    history = stored(app, "tactful_history")
    assert history.total() == len(receiver.titles)
    assert history.total() + stored(app).total() == EVENTS


def test_a_claim_that_was_given_back_keeps_its_place_in_its_recipients_line(make):
    app = make()
    worker = HandWorker(app)
    tell(app, "first", "second")
    [prefetched] = worker.claim()
    prefetched.is_given_back = True
    worker.step([prefetched])
    for title in ("first", "second"):
        claimed = worker.claim()
        assert titles(claimed) == [title]
        assert worker.claim() == []
        worker.finish(claimed)
