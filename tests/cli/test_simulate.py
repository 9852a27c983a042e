import json
from pathlib import Path

import pytest


def step(clock, **fields):
    return {"time": f"2027-01-04T{clock}Z", **(fields if "do" in fields else {"topic": "news", "to": "ada", **fields})}


@pytest.fixture
def steps(write):
    berlin = step("09:00:00", do="set_recipient", id="ada", timezone="Europe/Berlin")
    news = [step("09:00:00", title="A"), step("09:00:02", title="B"), step("10:00:00", title="C")]
    return write("steps.jsonl", berlin, *news)


def test_json_has_a_line_for_each_message_and_nothing_real_is_touched(run, hook, steps, monkeypatch):
    monkeypatch.setenv("TACTFUL_DATABASE", "sqlite:///real.db")
    sent = run("simulate", steps, "--json").json_lines
    assert [(each["time"], each["title"], each["count"]) for each in sent] == [
        ("2027-01-04T09:00:05Z", "2 new alerts", 2),
        ("2027-01-04T10:00:05Z", "C", 1),
    ]
    assert (hook.connections, list(Path().glob("**/*.db"))) == (0, [])


def test_the_timeline_is_in_the_recipients_zone(run, hook, steps):
    assert run("simulate", steps).out.splitlines() == [
        "ada (Europe/Berlin)",
        "  ● Mon 04 Jan 10:00:05  hook  2 new alerts  (waited 5s)",
        "  │                            A · B",
        "  ● Mon 04 Jan 11:00:05  hook  C  (waited 5s)",
        "",
        "3 events became 2 messages (hook 2)",
    ]


def test_the_timeline_names_the_tenants_that_keep_messages_apart(run, hook, write):
    steps = write("steps.jsonl", *(step("09:00:00", title="A", tenant=each) for each in ("shop", "club")))
    out = run("simulate", steps).out
    assert "hook  [shop] A" in out and "hook  [club] A" in out


def test_a_run_with_no_message_says_why_as_send_does(run, hook, write):
    steps = write("steps.jsonl", step("09:00:00", title="A", to="group:Staff"))
    assert "group:Staff had no members" in run("simulate", steps).err
    assert "group:Staff had no members" in run("send", "A", "--to", "group:Staff").err


def test_against_shows_what_other_rules_would_change(run, configure, hook, steps):
    configure('[topics.news]\ndigest = "daily"', file="calm.toml", hook=hook.channel)
    out = run("simulate", steps, "--against", "calm.toml").out
    assert "- Mon 04 Jan 11:00:05  hook  C" in out
    assert "+ Tue 05 Jan 00:00:00  hook  Daily digest: 3 new alerts  (waited 14h)" in out
    assert "+ calm.toml: 3 events became 1 message" in out
    assert "Nothing changes." in run("simulate", steps, "--against", "tactful.toml").out
    lines = run("simulate", steps, "--against", "calm.toml", "--json").json_lines
    assert [each["config"] for each in lines] == ["tactful.toml", "tactful.toml", "calm.toml"]


def test_a_message_that_an_outage_defeats_is_shown(run, hook, write):
    outage = step("09:00:00", do="outage", channel="hook", until="2028-01-01T00:00:00Z")
    out = run("simulate", write("steps.jsonl", outage, step("09:00:00", title="A"))).out
    assert "FAILED: A  (simulated outage)" in out
    assert "1 event became 0 messages; 1 failed" in out


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (step("08:00:00"), "time: 2027-01-04T08:00:00+00:00 is before 2027-01-04T09:00:00+00:00 on line 1"),
        ({"topic": "news", "to": "ada"}, "time: is required"),
        (step("09:00:00") | {"time": "2027-01-04 10:00"}, "time: 2027-01-04T10:00:00 has no offset"),
        (step("09:00:00", do="outage", channel="hok", until="2028-01-01T00:00Z"), "channel: no channel is named 'hok'"),
    ],
)
def test_a_bad_step_is_named(refused, hook, write, bad, cause):
    assert refused("simulate", write("steps.jsonl", step("09:00:00"), bad)).startswith(f"steps.jsonl, line 2: {cause}")


def test_steps_may_be_an_array(run, hook, write):
    steps = write("steps.json", json.dumps([step("09:00:00", title="A")], indent=2))
    assert [(each["title"], each["tenant"]) for each in run("simulate", steps, "--json").json_lines] == [("A", None)]


def test_no_steps(run, write):
    assert run("simulate", write("steps.jsonl")).out == "0 events became 0 messages\n"
