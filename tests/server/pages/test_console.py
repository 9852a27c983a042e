import html
import re
from pathlib import Path

import pytest

from tactful.engine.templates import push


def text_of(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", response.text)).split())


def next_page(site, response):
    link = re.search(r'href="([^"]+)">Next page', response.text)
    return link and site.http.get(response.url.join(html.unescape(link[1])))


def test_an_empty_console_says_what_to_do(site):
    site.sign_in()
    text = text_of(site.http.get("/", follow_redirects=True))
    assert "Send your first notification" in text
    assert "No worker is running" in text


def test_the_overview_counts_what_was_saved(site_on_each_database):
    site = site_on_each_database
    site.fail_an_email()
    for thread in "aaab":
        site.app.notify("chat.message", to="ada", thread=thread)
    site.app.mark("ada", "read", thread="b")
    site.app.settle()
    site.sign_in()
    for span in ("3h", "24h", "7d"):
        text = text_of(site.http.get("/console", params={"range": span}))
        for figure in ("Interruptions saved 3 2 merged, 1 read", "Events in 5", "Messages out 1", "Failures 1"):
            assert figure in text


def test_each_log_pages_through_everything_once(site_on_each_database):
    site = site_on_each_database
    people = [f"user/{number:02}" for number in range(55)]
    for id in people:
        site.app.set_recipient(id, addresses={"email": "someone@example.com"})
        site.app.notify("chat.message", to=id, title=id)
        site.app.submit("export", key=id)
    everyone = site.app.notify("other", to=people)
    site.app.settle()
    site.sign_in()
    for path in ("events", "messages?state=sent&channel=email", "recipients", "tasks", f"event?id={everyone.id}"):
        seen, response = [], site.http.get(f"/console/{path}")
        while response:
            seen += set(re.findall(r"user/\d\d", text_of(response)))
            response = next_page(site, response)
        assert sorted(seen) == people, path


def test_search_finds_an_event_a_message_and_a_recipient(site):
    event = site.fail_an_email()
    site.sign_in()
    expected = {event.id: "simulated outage", site.app.messages().items[0].id: "Lost", " ada ": "ada@example.com"}
    for id, words in expected.items():
        assert words in text_of(site.http.get("/console/find", params={"id": id}, follow_redirects=True))
    for id in ("evt_0", "msg_" + "0" * 15 + "f", "nobody"):
        assert site.http.get("/console/find", params={"id": id}, follow_redirects=True).status_code == 404


def test_a_failed_task_shows_its_error(site):
    site.app.task("export", retry=[])(lambda data: 1 / 0)
    site.app.submit("export")
    site.app.settle()
    site.sign_in()
    assert re.search("ZeroDivisionError.* failed", text_of(site.http.get("/console/tasks")))


def test_retrying_all_keeps_to_the_channel_shown(site):
    site.fail_an_email()
    form = site.sign_in()
    for channel, count in (("push", "0 messages"), ("email", "1 message")):
        response = site.http.post("/console/failed", data=form | {"all": 1, "channel": channel}, follow_redirects=True)
        assert f"{count} put back" in text_of(response)


def test_a_test_is_sent_or_refused_with_its_text_kept(site):
    form = site.sign_in() | {"to": "ada, bob,", "topic": "general", "title": "Try me", "body": "a\r\nb"}
    refused = site.http.post("/console/send", data=form | {"data": "{oops"})
    assert (refused.status_code, site.app.inbox("ada").items) == (422, [])
    assert "data: JSON is malformed" in refused.text and "Try me" in refused.text
    assert "bob" in text_of(site.http.post("/console/send", data=form, follow_redirects=True))
    assert [(each.title, each.items[0].body) for each in site.app.settle()] == [("Try me", "a\nb")]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"events": '{"data": {"number": 7}}'}, "Order 7"),
        ({"events": '{"link": "http://[", "data": {"number": 7}}'}, "Order 7"),
        ({"events": "[1]"}, "should be an object"),
        ({"events": "{"}, "events: Input data was truncated"),
        ({"locale": "Klingon"}, "is not a locale"),
        ({"name": "missing"}, "no template is named 'missing'"),
    ],
)
def test_a_template_is_previewed_or_the_cause_is_named(site, query, words):
    Path("templates/order").mkdir(parents=True)
    Path("templates/order/default.txt").write_text(
        "{% block title %}Order {{ data.number }}{% endblock %}{% block body %}{% endblock %}"
    )
    push(site.app.engine)
    site.sign_in()
    assert words in text_of(site.http.get("/console/templates", params=query))


def test_odd_queries_get_an_answer_not_a_crash(site_on_each_database):
    site = site_on_each_database
    site.fail_an_email()
    site.sign_in()
    for path in ("", "/find", "/events", "/event", "/messages", "/failed", "/tasks", "/recipients", "/recipient"):
        for value in ("\0", "9" * 400, "group:x", "inf"):
            query = dict.fromkeys(["id", "cursor", "range", "retried", "self"], value)
            assert site.http.get(f"/console{path}", params=query, follow_redirects=True).status_code < 500


def test_a_wrong_path_or_an_empty_search_stays_in_the_console(site):
    site.sign_in()
    lost = site.http.get("/console/mesages")
    assert lost.status_code == 404 and "Sign out" in lost.text
    assert site.http.get("/console/find?id=+").next_request.url.path == "/console"
