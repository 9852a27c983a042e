"""`update`, `acknowledge` and schedules over HTTP."""

import pytest

from tactful.testing import Simulation
from tests.support.server import serving

CONFIG = {
    "channels": {"hook": {"type": "webhook"}},
    "topics": {"alert": {"batch": 0, "escalate": [{"after": "15m", "to": "bob"}]}},
}


@pytest.fixture
def site():
    with Simulation(CONFIG) as app, serving(app, worker=False) as served:
        yield served


def titles(site, id):
    return [item.title for item in site.app.inbox(id).items]


def test_an_event_is_updated_and_acknowledged_within_its_tenant(site):
    named = {"topic": "alert", "key": "db", "tenant": "acme"}
    site.app.notify(**named, to="ada", title="Slow", body="Look")
    for path, answer in ("update", "updated"), ("acknowledge", "acknowledged"):
        assert site.http.post(f"/v1/{path}", json=named | {"tenant": None}).json() == {answer: False}

    assert site.http.post("/v1/update", json=named | {"title": "Down", "body": None}).json() == {"updated": True}
    assert site.http.post("/v1/acknowledge", json=named | {"by": "ada"}).json() == {"acknowledged": True}
    site.app.advance("1h")
    assert [(item.title, item.body) for item in site.app.inbox("ada").items] == [("Down", None)]
    assert titles(site, "bob") == []


def test_a_schedule_is_set_listed_performed_and_deleted(site):
    schedule = {"cron": "30 * * * *", "call": {"topic": "tea", "to": "ada", "title": "Tea"}}
    assert site.http.put("/v1/schedules/ada%2Ftea", json=schedule).status_code == 204
    [listed] = site.http.get("/v1/schedules").json()
    assert (listed["name"], listed["next_time"]) == ("ada/tea", "2027-01-04T09:30:00Z")
    site.app.advance("2h")
    assert site.http.delete("/v1/schedules/ada%2Ftea").status_code == 204
    site.app.advance("2h")
    assert titles(site, "ada") == ["Tea", "Tea"]

    for change, field in ({"cron": "61 * * * *"}, "cron"), ({"call": {"topic": "tea"}}, "call.to"):
        refused = site.http.put("/v1/schedules/tea", json=schedule | change)
        assert (refused.status_code, refused.json()["field"]) == (422, field)
    assert site.http.get("/v1/schedules").json() == []
