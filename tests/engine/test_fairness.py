"""Large audiences stay whole, and nobody waits for another's backlog. Waiting is counted in messages, never timed."""

from collections import Counter

import pytest

from tests.support.turns import HandWorker, tell, titles

LARGE_GROUP = 1200  # beyond a step of fan-out, and beyond what is loaded whole


def drain(worker, limit=500, fan_out=100):
    """Claims between small steps of fan-out, as a worker does under load."""
    sent, finished = [], []
    while (step := worker.step(finished, limit, fan_out)).moved or finished:
        finished = step.claimed.get(worker.queue, [])
        for delivery in finished:
            worker.send(delivery, "sent")
        sent += finished
    return sent


@pytest.mark.parametrize("keys", [{"batch": 5}, {"digest": "daily"}], ids=["batch", "digest"])
def test_a_backlog_splits_no_batch_and_no_digest_of_a_large_group(make, clock, keys):
    app = make(config={"topics": {"*": keys}})
    app.set_group("all", add=[f"p{number}" for number in range(LARGE_GROUP)])
    for title in "ABC":
        app.notify("news", to="group:all", title=title)
        clock.now += 1
    clock.now += 86400
    sent = drain(HandWorker(app), fan_out=300)
    assert Counter("".join(sorted(titles([each]))) for each in sent) == {"ABC": LARGE_GROUP}


def test_a_batch_waits_for_a_flood_of_its_own_recipient_alone(make, clock):
    app = make(batch=5)
    tell(app, "first", to="busy")
    tell(app, "only", to="quiet")
    app.notify_many({"topic": "news", "to": "busy"} for _ in range(60))
    clock.now += 10
    worker = HandWorker(app)
    assert titles(worker.claim()) == ["only"]
    worker.fan_out()
    clock.now += 5
    assert [each.job.count for each in worker.claim()] == [61]


BACKLOGS = {
    "one person's": lambda: [{"to": "busy"}] * 600,
    "a broadcast": lambda: [{"to": [f"p{number}" for number in range(600)]}],
    "a group": lambda: [{"to": "group:all"}],
    "a tenant's": lambda: [{"to": f"p{number}", "tenant": "large"} for number in range(600)],
}


@pytest.mark.parametrize("fanned_out", [False, True])
@pytest.mark.parametrize("severity", ["info", "critical"])
@pytest.mark.parametrize("backlog", BACKLOGS)
def test_a_small_event_passes_a_backlog(make, clock, sqlite_url, backlog, severity, fanned_out):
    app = make(rate="10/s")
    app.set_group("all", add=[f"p{number}" for number in range(600)])
    app.notify_many({"topic": "news", "severity": severity, **event} for event in BACKLOGS[backlog]())
    worker, before = HandWorker(app), []
    if fanned_out:
        worker.fan_out()
    clock.now += 0.5
    app.notify("news", to="quiet", title="small", severity=severity)
    for _ in range(4):
        clock.now += 0.11
        worker.finish(claimed := worker.step(limit=500, fan_out=50).claimed.get(worker.queue, []))
        before += titles(claimed)
    assert "small" in before


def test_a_stream_of_small_events_does_not_starve_a_broadcast(make, clock):
    app = make(rate="10/s")
    tell(app, "broadcast", to=[f"p{number}" for number in range(200)])
    worker, sent = HandWorker(app), Counter()
    for number in range(24):
        clock.now += 0.11
        tell(app, "small", to=f"q{number}", tenant=f"t{number}")
        worker.finish(claimed := worker.claim())
        sent.update(titles(claimed))
    assert min(sent["broadcast"], sent["small"]) >= 5


def test_someones_part_of_a_broadcast_still_goes_before_their_later_message(make, clock):
    app = make()
    tell(app, "broadcast", to=[f"p{number:03}" for number in range(200)])
    clock.now += 1
    tell(app, "later", to="p199")
    sent = drain(HandWorker(app), limit=4)
    assert [titles([each]) for each in sent[:12] if each.job.recipient == "p199"] == [["broadcast"], ["later"]]
