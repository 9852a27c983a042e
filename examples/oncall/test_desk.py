from pathlib import Path

import desk
import pytest
from starlette.testclient import TestClient

from tactful.server import create_app


@pytest.fixture
def http(tactful, monkeypatch):
    """The desk on a virtual clock. It is midnight in Berlin, in the week when Ada is primary and Bob secondary."""
    monkeypatch.setattr(desk, "now", lambda: tactful.now.astimezone(desk.FIRST_SHIFT.tzinfo))
    with tactful.standing_in_for(desk.app), TestClient(create_app(tactful, worker=False)) as http:
        desk.set_up()
        tactful.advance_to("2027-01-04T23:00:00Z")
        yield http


def post_alert(http, status="firing"):
    body = Path("alert.json").read_text().replace("firing", status)
    headers = {"Authorization": "Bearer only-for-this-example"}
    http.post("/sources/prometheus", content=body, headers=headers).raise_for_status()


def pages(messages):
    return [f"{each.time:%M} {each.channel} {each.recipient}" for each in messages]


def test_an_alert_that_nobody_answers_reaches_the_whole_team_once(tactful, http):
    post_alert(http)
    post_alert(http)  # Alertmanager repeats itself.
    assert pages(tactful.settle()) == [
        *["00 push ada", "02 sms ada"],
        *["05 push bob", "07 sms bob"],
        *["15 push eve", "17 sms eve"],
    ]


def test_acknowledging_the_push_lets_everybody_else_sleep(tactful, http):
    post_alert(http)
    [push] = tactful.advance("1m")
    http.post(push.ack_url).raise_for_status()
    assert tactful.settle() == []


def test_only_those_who_were_paged_hear_that_it_is_resolved(tactful, http):
    post_alert(http)
    tactful.advance("10m")
    post_alert(http, "resolved")
    assert {(each.recipient, each.title) for each in tactful.settle()} == {
        ("ada", "Resolved: The disk of db1 is 98% full"),
        ("bob", "Resolved: The disk of db1 is 98% full"),
    }


def test_the_rota_moves_on_each_monday_at_nine(tactful, http):
    desk.set_up()  # A restart tells nobody again.
    assert tactful.advance_to("2027-01-11T07:59:00Z") == []
    assert {each.recipient: each.title for each in tactful.advance("2m")} == {
        "bob": "You are primary this week",
        "eve": "You are secondary this week",
    }
    post_alert(http)
    assert [each.recipient for each in tactful.advance()] == ["bob"]
