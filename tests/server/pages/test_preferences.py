import json
import re

import pytest

from tactful.model.results import Preference
from tests.server.pages.visitor import fields_of, subscription


def test_it_shows_what_is_in_effect_and_saves_nothing_unless_changed(site):
    site.app.set_preference("ada", channel="email", digest="weekly")
    before = site.app.get_recipient("ada"), site.app.get_preferences("ada")
    shown = fields_of(site.http.get(site.link()).text)
    assert (shown["chat.* via email"], shown["chat.* via push"], shown["news.* via email"]) == ("weekly", "on", "")
    assert site.choose({}).status_code == 303
    assert (site.app.get_recipient("ada"), site.app.get_preferences("ada")) == before


def test_a_page_left_open_does_not_undo_a_change_made_elsewhere(site):
    shown = fields_of(site.http.get(site.link()).text)
    site.app.set_preference("ada", topic="chat.*", channel="email", enabled=False)
    site.app.set_recipient("ada", timezone="Asia/Tokyo")
    site.choose({"chat.* via sound": None}, shown)
    assert site.app.get_recipient("ada").timezone == "Asia/Tokyo"
    assert site.app.get_preferences("ada") == [
        Preference("chat.*", None, "email", False, None, None),
        Preference("chat.*", None, "sound", False, None, None),
    ]


def test_choices_decide_what_is_sent_and_when(site_on_each_database):
    site = site_on_each_database
    site.choose({"* via email": "", "news.* via email": "on", "pause": "1h"})
    for topic in ("other", "news.weekly", "chat.message"):
        site.app.notify(topic, to="ada")
    [email] = site.app.settle()
    assert ([item.topic for item in email.items], f"{email.time:%H:%M}") == (["news.weekly", "chat.message"], "10:00")
    assert [item.topic for item in site.app.inbox("ada").items] == ["chat.message", "other"]


def test_quiet_hours_and_a_pause_can_be_set_and_lifted(site):
    site.choose({"quiet_from": "22:00", "quiet_to": "07:30", "pause": "1d", "timezone": "Europe/Berlin"})
    assert site.app.get_recipient("ada").quiet_hours == "22:00-07:30"
    assert "tomorrow at 10:00" in site.http.get(site.link()).text
    site.choose({"quiet_from": "", "quiet_to": "", "pause": "resume"})
    profile = site.app.get_recipient("ada")
    assert (profile.quiet_hours, profile.quiet_until) == (None, None)


def test_what_is_on_its_way_leaves_out_scheduled_events_and_codes(site):
    site.app.set_preference("ada", channel="email", digest="daily")
    site.app.outage("email", "2027-01-04T09:01:00Z")
    site.app.notify("chat.message", to="ada", title="Lunch?")
    site.app.notify("chat.message", to="ada", title="Secret, same digest", send_at="2027-01-04T12:00:00Z")
    site.app.notify("chat.message", to="ada", title="Secret, next month", send_at="2027-02-01T00:00:00Z")
    site.app.notify("account.reset", to="ada", title="Secret code")
    site.app.notify("confirm", to="ada", title="Secret, elsewhere", addresses={"email": "new@example.com"})
    site.app.advance()
    assert sum("Secret" in title for each in site.app.waiting("ada") for title in each.titles) == 4
    page = site.http.get(site.link()).text
    assert "Lunch?" in page and "Secret" not in page
    assert re.findall(r"· (\d+) notification", page) == ["1"]


def test_a_mandatory_topic_cannot_be_turned_off(site):
    assert "account.* via email" not in fields_of(site.http.get(site.link()).text)
    site.choose({"account.* via email": ""})
    assert site.app.get_preferences("ada") == []


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"quiet_from": "22:00"}, "Quiet hours: give both a start and an end"),
        ({"quiet_from": "22:00", "quiet_to": "22:00"}, "starts when it ends"),
        ({"timezone": "Mars/Olympus"}, "is not a known time zone"),
        ({"pause": "forever"}, "is not one of those offered"),
    ],
)
def test_bad_input_saves_nothing_and_keeps_what_was_entered(site, wrong, cause):
    response = site.choose({"chat.* via email": "daily", **wrong})
    assert (response.status_code, site.app.get_preferences("ada")) == (422, [])
    assert cause in response.text
    kept = fields_of(response.text)
    assert (kept["chat.* via email"], kept["was chat.* via email"]) == ("daily", "on")


def test_a_browser_is_added_and_removed_without_showing_its_address(site):
    devices = f"{site.link()}/devices"
    assert site.http.post(devices, data={"subscription": json.dumps(subscription())}).status_code == 303
    page = site.http.get(site.link()).text
    assert len(site.app.get_recipient("ada").addresses["push"]) == 1
    assert "a-secret" not in page
    site.http.post(devices, data={"remove": re.search(r'name="remove" value="(\w+)"', page)[1]})
    assert site.app.get_recipient("ada").addresses == {"email": ["ada@example.com"]}


def test_a_link_sets_no_other_address_and_nobody_elses_settings(site):
    form = {"channel": "email", "subscription": "eve@example.com"}
    assert site.http.post(f"{site.link()}/devices", data=form).status_code == 422
    site.choose({"was id": "ada", "id": "bob", "was addresses": "", "addresses": "x", "digest_at": "07:00"})
    assert site.app.get_recipient("ada").addresses == {"email": ["ada@example.com"]}
    assert site.app.get_recipient("bob") is None
