"""The source for Alertmanager and Grafana: posts made up here on a virtual clock, and then a real Alertmanager."""

import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tactful import Tactful
from tactful.server.sources.alertmanager import LARGEST_POST
from tactful.testing import Simulation
from tests.support.fakes.http import HttpRecorder
from tests.support.server import bearer, client, eventually, serving

TOKEN, PATH = "alerts-token", "/sources/prom"
ESCALATE = [{"after": "15m", "to": "bob"}, {"after": "30m", "to": "cy"}]


def config(url="http://127.0.0.1:9", **topic):
    return {
        "server_url": "https://notify.acme.example",
        "channels": {"hook": {"type": "webhook", "url": url}},
        "topics": {"alert.*": {"batch": 0, "escalate": ESCALATE} | topic},
        "sources": {"prom": {"type": "alertmanager", "token": TOKEN, "topic": "alert.prom", "to": "group:oncall"}},
    }


def alert(start="08:59", end=None, **fields):
    times = {
        "startsAt": f"2027-01-04T{start}:00.123456789Z",
        "endsAt": f"2027-01-04T{end}:00Z" if end else "0001-01-01T00:00:00Z",
    }
    labels = {"alertname": "DiskFull", "instance": "db1", "severity": "critical"}
    return {"status": "resolved" if end else "firing", "labels": labels, "fingerprint": "c6ea"} | times | fields


class Site:
    def __init__(self, served):
        self.app, self.http = served.app, served.http

    def post(self, *alerts):
        """Returns how many were news."""
        answer = self.http.post(PATH, json={"version": "4", "alerts": alerts}, headers=bearer(TOKEN))
        assert answer.status_code == 200, answer.text
        return answer.json()["announced"]

    def told(self, span):
        return sorted(f"{each.recipient}: {each.title}" for each in self.app.advance(span))


@pytest.fixture(params=[False, True], ids=["each", "latest_only"])
def site(request):
    url = request.getfixturevalue("database_url") if "database_url" in request.fixturenames else None
    with Simulation(config(latest_only=request.param), database=url) as app, serving(app, worker=False) as served:
        app.set_group("oncall", add="ada")
        yield Site(served)


def test_a_resolution_ends_the_escalation_and_tells_exactly_those_who_were_told(site, database_url):
    with ThreadPoolExecutor(3) as cluster:
        assert sum(cluster.map(site.post, [alert()] * 3)) == 1
        assert site.told("20m") == ["ada: DiskFull", "bob: DiskFull"]
        site.app.set_group("oncall", add="dee", remove="ada")
        assert site.post(alert()) == 0
        assert sum(cluster.map(site.post, [alert(end="09:19")] * 3)) == 1
    assert site.post(alert()) == 0
    assert site.told("2h") == ["ada: Resolved: DiskFull", "bob: Resolved: DiskFull"]
    assert [each.ack_url is None for each in site.app.sent] == [False, False, True, True]

    assert site.post(alert("11:15")) == 1
    assert site.told("14m") == ["dee: DiskFull"]
    assert site.told("2m") == ["bob: DiskFull"]
    assert {each.thread for each in site.app.inbox("bob").items} == {"prom:c6ea"}


def test_an_alert_that_is_resolved_before_any_worker_ran_still_has_its_end_told(site):
    assert [site.post(alert()), site.post(alert(end="09:00"))] == [1, 1]
    assert site.told("2h") == ["ada: Resolved: DiskFull"]


def test_a_resolution_of_which_nobody_was_told_reaches_nobody_and_stops_a_straggler(site):
    site.post(alert(end="09:00"))
    assert site.post(alert()) == 0
    assert site.told("2h") == []


@pytest.mark.parametrize("start", ["08:58", "09:03"], ids=["moved back by a merge", "moved on by a flap"])
def test_a_resolution_with_another_start_ends_what_fires(site, start):
    site.post(alert())
    site.told("5m")
    assert [site.post(alert(start, end="09:04")) for _ in range(2)] == [1, 0]
    assert site.told("2h") == ["ada: Resolved: DiskFull"]


def test_a_late_resolution_leaves_a_newer_incident_alone(site):
    site.post(alert())
    site.told("5m")
    assert [site.post(alert("09:04")), site.post(alert(end="09:02"))] == [1, 0]
    assert site.told("2h") == ["ada: DiskFull", "bob: DiskFull", "cy: DiskFull"]


def test_an_alert_that_timed_out_and_comes_back_with_its_old_start_fires_again(site):
    site.post(alert())
    site.told("5m")
    site.post(alert(end="09:04"))
    site.told("5m")
    assert [site.post(alert()), site.post(alert()), site.post(alert(end="09:04"))] == [1, 0, 0]
    assert site.told("16m") == ["ada: DiskFull", "bob: DiskFull"]
    assert site.post(alert(end="09:25")) == 1
    assert site.told("2h") == ["ada: Resolved: DiskFull", "bob: Resolved: DiskFull"]


@pytest.mark.parametrize("site", [False], indirect=True)
def test_grafanas_form_and_alerts_that_say_too_much_or_too_little(site):
    grafana = alert(
        "09:00",
        labels={"alertname": "Memory", "severity": "Warning", "__alert_rule_uid__": "x"},
        annotations={
            "summary": "Memory is high",
            "description": "It is at 93%.",
            "runbook_url": "https://wiki.example/m",
        },
        generatorURL="https://grafana.example/alerting/1/edit",
        silenceURL="https://grafana.example/silence",
        dashboardURL="",
        panelURL="javascript:alert(1)",
        values={"B": 93.2},
        valueString="[ var='B' value=93.2 ]",
    )
    bare = {"status": "firing", "labels": {}, "annotations": None, "startsAt": "2027-01-04T10:00:00+01:00"}
    long = alert(fingerprint="long", annotations={"summary": "s" * 300_000, "description": "d" * 300_000})
    answer = site.http.put(PATH, json={"orgId": 1, "alerts": [grafana, bare, long]}, auth=("grafana", TOKEN))
    assert answer.json() == {"announced": 3}
    items = {item.title[:6]: item for item in site.app.inbox("ada").items}
    memory = items["Memory"]
    assert (memory.title, memory.body) == ("Memory is high", "It is at 93%.\nalertname=Memory, severity=Warning")
    assert (memory.severity, memory.link, memory.data["values"]) == ("warning", grafana["generatorURL"], {"B": 93.2})
    assert [each.label for each in memory.actions] == ["Runbook", "Silence"]
    assert (items["Alert"].severity, items["ssssss"].severity, len(items["ssssss"].title)) == ("info", "critical", 250)


@pytest.mark.parametrize("site", [False], indirect=True)
def test_a_bad_post_is_refused_whole_and_says_why(site):
    for body, status, words in [
        (b"{", 400, "not valid JSON"),
        (b"[]", 422, "should be an object"),
        (b'{"title": "Down"}', 422, "alerts: is required"),
        (json.dumps({"alerts": [alert(), alert(status="pending")]}), 422, "alerts[1].status"),
        (json.dumps({"alerts": [alert(startsAt="soon")]}), 422, "alerts[0].startsAt"),
        (b" " * (LARGEST_POST + 1), 413, "larger than 16 MiB"),
    ]:
        answer = site.http.post(PATH, content=body, headers=bearer(TOKEN))
        assert answer.status_code == status and words in answer.json()["detail"], answer.text
    post = {"json": {"alerts": [alert()]}}
    assert site.http.post(f"{PATH}/more", headers=bearer(TOKEN), **post).status_code == 404
    for path, token in (PATH, TOKEN[:-1]), (PATH, TOKEN + "x"), ("/sources/other", TOKEN):
        assert site.http.post(path, headers=bearer(token), **post).status_code == 401
    assert site.app.inbox("ada").items == []


@contextmanager
def real_alertmanager(url):
    """Yields a client of its API. Its configuration is the manual's, with shorter waits."""
    if not (program := shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")):
        pytest.skip("needs the package prometheus-alertmanager")
    webhook = {"url": url, "send_resolved": True, "http_config": {"authorization": {"credentials": TOKEN}}}
    route = {"receiver": "tactful", "group_wait": "0s", "group_interval": "100ms", "repeat_interval": "100ms"}
    receivers = [{"name": "tactful", "webhook_configs": [webhook]}]
    Path("alertmanager.yml").write_text(json.dumps({"route": route, "receivers": receivers}))
    options = "--config.file=alertmanager.yml --storage.path=data --web.listen-address=127.0.0.1:0"
    command = [program, *options.split(), "--cluster.listen-address="]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(
                found[1] for line in process.stderr if (found := re.search(r"Listening.*address=(\S+)", line))
            )
            with client(f"http://{address}") as http:
                yield http
        finally:
            process.kill()


def test_a_real_alertmanager_fires_escalates_and_resolves(clock):
    def told():
        return sorted((each.json["data"]["recipient"], each.json["data"]["title"]) for each in hook.received)

    def posts():
        return float(re.search(r'notifications_total{integration="webhook"} (\S+)', manager.get("/metrics").text)[1])

    with (
        HttpRecorder() as hook,
        Tactful(config(hook.url), clock=clock) as app,
        serving(app) as site,
        real_alertmanager(site.url + PATH) as manager,
    ):
        app.set_group("oncall", add="ada")
        now = datetime.now(UTC)
        disk = {"labels": {"alertname": "DiskFull"}, "startsAt": (now - timedelta(minutes=1)).isoformat()}
        manager.post("/api/v2/alerts", json=[disk]).raise_for_status()
        eventually(lambda: hook.received and posts() >= 3)
        assert told() == [("ada", "DiskFull")]

        clock.ahead = 16 * 60
        hook.wait_for(2)
        manager.post("/api/v2/alerts", json=[disk | {"endsAt": now.isoformat()}]).raise_for_status()
        hook.wait_for(4)
        assert told() == [(id, title) for id in ("ada", "bob") for title in ("DiskFull", "Resolved: DiskFull")]
        clock.ahead = 3600
        assert app.inbox("cy").items == []
