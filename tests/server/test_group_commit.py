import asyncio

import httpx
import psycopg

from tactful import StorageError, Tactful
from tactful.server import create_app
from tactful.server.group_commit import GroupCommit
from tests.support.server import bearer


async def test_what_arrives_together_shares_a_commit():
    groups = []
    double = GroupCommit(lambda numbers: groups.append(numbers) or [2 * each for each in numbers])
    assert await asyncio.gather(*map(double, range(100))) == list(range(0, 200, 2))
    assert groups == [list(range(100))]


async def test_an_outage_is_met_once_and_reported_to_all():
    attempts = []

    def fail(entries):
        attempts.append(entries)
        raise StorageError("away")

    results = await asyncio.gather(*map(GroupCommit(fail), range(3)), return_exceptions=True)
    assert [type(each) for each in results] == [StorageError] * 3
    assert len(attempts) == 1


async def test_a_bad_or_conflicting_post_fails_alone(database_url, monkeypatch):
    monkeypatch.setenv("TACTFUL_API_KEY", "key")
    events = [{"topic": "a", "to": "ada", "key": key} for key in range(20)]
    events[5] = events[4]
    events[9] = events[8] | {"to": "bob"}
    events[13] = events[13] | {"addresses": {"nowhere": "x"}}
    with Tactful({}, database=database_url) as app:
        transport = httpx.ASGITransport(create_app(app, worker=False))
        async with httpx.AsyncClient(transport=transport, base_url="http://test", headers=bearer("key")) as http:
            answers = await asyncio.gather(*(http.post("/v1/events", json=event) for event in events))
        refused = {n: each.status_code for n, each in enumerate(answers) if each.status_code != 202}
        assert refused == {9: 409, 13: 422}
        assert "position" not in answers[9].json()
        assert answers[5].json() == {"id": answers[4].json()["id"], "duplicate": True}
        assert {item.key for item in app.inbox("ada").items} == {str(n) for n in range(20) if n not in (5, 9, 13)}


async def test_posts_that_wait_for_an_open_transaction_hold_up_no_other(postgres_url, monkeypatch):
    monkeypatch.setenv("TACTFUL_API_KEY", "key")
    held = {"topic": "a", "to": "ada", "key": "held"}
    with Tactful({}, database=postgres_url) as app, psycopg.connect(postgres_url) as connection:
        app.inbox("ada")
        first = app.notify(**held, connection=connection)
        transport = httpx.ASGITransport(create_app(app, worker=False))
        async with httpx.AsyncClient(transport=transport, base_url="http://test", headers=bearer("key")) as http:
            repeats = [asyncio.create_task(http.post("/v1/events", json=body)) for body in [held] * 45 + [[held]] * 5]
            for turn in range(3):  # the first shares a commit with the repeats
                others = [http.post("/v1/events", json=held | {"key": f"{turn}.{n}"}) for n in range(10)]
                assert {each.status_code for each in await asyncio.gather(*others)} == {202}
            assert not any(each.done() for each in repeats)
            connection.commit()
            answers = [each.json() for each in await asyncio.gather(*repeats)]
    receipt = {"id": first.id, "duplicate": True}
    assert answers == [receipt] * 45 + [[receipt]] * 5
