import asyncio
import threading

import pytest

from tactful import InvalidInput, Receipt, Tactful
from tests.support.server import PATIENCE, eventually
from tests.support.world import World


def test_a_task_runs_once_per_key_and_may_end_in_a_notification(world):
    w = world()

    @w.task("report")
    def report(data):
        w.tell(f"report {data['month']}")
        return {"pages": 3}

    first = w.submit("report", {"month": 1}, key="jan")
    assert w.submit("report", {"month": 2}, key="jan") == Receipt(first.id, duplicate=True)
    assert w.get_task(first.id).state == "waiting"
    assert w.got() == [(5, "report 1")]
    done = w.get_task(first.id)
    assert (done.state, done.result, done.error, w.get_task("task_1")) == ("done", {"pages": 3}, None, None)


def test_a_task_that_raises_is_retried_and_then_shows_its_error(world):
    w = world()
    w.task("divide", retry=["10s", 100])(lambda data: 1 / data)
    id = w.submit("divide", 0).id
    w.advance(50)
    assert (w.get_task(id).state, len(w.get_task(id).attempts)) == ("waiting", 2)
    w.settle()
    failed = w.get_task(id)
    assert (failed.state, failed.error, len(failed.attempts)) == ("failed", "ZeroDivisionError: division by zero", 3)


def test_an_unknown_kind_waits_for_a_worker_that_knows_it(world):
    w = world()
    id = w.submit("late").id
    w.settle()
    assert w.get_task(id).state == "waiting"
    w.task("late")(lambda data: object())
    w.settle()
    assert (w.get_task(id).state, w.get_task(id).result) == ("done", None)


async def test_an_async_task_runs_also_when_the_test_is_in_a_loop():
    with World() as w:

        @w.task("double")
        async def double(data):
            return 2 * data

        id = w.submit("double", 21).id
        w.advance()
        assert w.get_task(id).result == 42


def test_bad_options_and_data_are_refused():
    with World() as w:
        with pytest.raises(InvalidInput, match=r"retry\[0\]: 'soon' is not a duration"):
            w.task("report", retry=["soon"])
        with pytest.raises(InvalidInput, match="data: cannot be stored as JSON"):
            w.submit("report", {"file": object()})


def test_a_task_that_hangs_past_its_timeout_frees_its_slot_and_its_late_result_does_not_count(database_url):
    release, ended = threading.Event(), threading.Event()

    def report(data):
        if data == "hang":
            release.wait(PATIENCE)
            ended.set()
        return data

    with Tactful({}, database=database_url) as app:
        app.task("report", timeout=0.5, retry=[], concurrency=1)(report)
        with app.background():
            hung, next_one = app.submit("report", "hang").id, app.submit("report", "quick").id
            eventually(lambda: app.get_task(next_one).result == "quick" and app.get_task(hung).state == "failed")
            assert not ended.is_set()
            release.set()
            assert ended.wait(PATIENCE)
        failed = app.get_task(hung)
    assert (failed.state, failed.error, failed.result) == ("failed", "it did not end within 0.5 s", None)


def test_an_async_task_is_cancelled_at_its_timeout_and_retried(sqlite_url):
    cancelled = threading.Semaphore(0)

    async def report(data):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.release()

    with Tactful({}, database=sqlite_url) as app:
        app.task("report", timeout=0.05, retry=[0.01])(report)
        with app.background():
            id = app.submit("report").id
            eventually(lambda: app.get_task(id).state == "failed")
        assert [each.detail for each in app.get_task(id).attempts] == ["it did not end within 0.05 s"] * 2
    assert cancelled.acquire(timeout=PATIENCE) and cancelled.acquire(timeout=PATIENCE)


def test_an_error_with_a_nul_or_half_a_character_is_stored_without_them(database_url):
    def fail(data):
        raise ValueError("a\0b\ud800")

    with Tactful(database=database_url) as app:
        app.task("fail", retry=[])(fail)
        id = app.submit("fail").id
        asyncio.run(app.worker().run(until_idle=True))
        assert (app.get_task(id).state, app.get_task(id).error) == ("failed", "ValueError: ab?")
