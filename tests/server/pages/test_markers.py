"""A marker in a sensitive event, or in an erased person's data, is found in no table, file, log or page."""

import logging
import re
from html import unescape
from pathlib import Path

import pytest

from tests.server.pages.console_site import console_with
from tests.support.databases import dump

MARKER = "zelda"
TOPICS = {
    "code": {"sensitive": True, "mandatory": True, "channels": ["email"]},
    "order": {"copy_to": ["ada", "group:audit"]},
    "report": {"digest": "daily"},
}
CONTENT = {"title": MARKER, "body": MARKER, "link": f"/{MARKER}", "data": {"code": MARKER}}
FILE = {"filename": f"{MARKER}.txt", "content": MARKER.encode()}


@pytest.fixture
def site(database_url, caplog):
    caplog.set_level(logging.DEBUG, "tactful")
    with console_with(database_url, topics=TOPICS) as site:
        yield site


def console_pages(site):
    """By address, the text of each page that can be reached by links and frames."""
    pages, coming = {}, {site.http.base_url.join("/console")}
    while coming:
        response = site.http.get(url := coming.pop(), follow_redirects=True)
        assert response.status_code == 200, url
        pages[url] = response.text
        links = {response.url.join(unescape(each)) for each in re.findall(r'(?:href|src)="([^"#]+)"', response.text)}
        coming |= {each for each in links if each.path.startswith("/console")} - pages.keys()
    return pages


def places_with_marker(site, caplog):
    texts = {f"table {name}": repr(rows) for name, rows in dump(site.app.settings.database).items()}
    texts |= {f"page {url.path}?{url.query.decode()}": text for url, text in console_pages(site).items()}
    texts |= {f"file {file}": file.read_bytes().decode("latin-1") for file in Path().rglob("*") if file.is_file()}
    texts["log"] = repr([vars(each) for each in caplog.records if each.name.startswith("tactful")])
    texts["metrics"] = site.http.get("/metrics", headers={"Authorization": f"Bearer {site.key}"}).text
    return {place for place, text in texts.items() if MARKER in text.lower()}


def kinds(places):
    return {place.split()[0] for place in places}


def test_a_sensitive_event_shows_nowhere_and_is_gone_once_it_has_ended(site, caplog):
    app = site.app
    app.outage("email", "2027-01-04T09:00:03Z")
    for key in "sent", "updated", "cancelled":
        app.notify("code", to="ada", key=key, attachments=[FILE], **CONTENT)
    app.notify("code", to="new", addresses={"email": "new@example.com"}, **CONTENT)
    app.notify("code", to="nobody", **CONTENT)
    app.advance(1)
    app.update("code", "updated", title=f"{MARKER} again")
    app.cancel("code", "cancelled")
    assert kinds(places_with_marker(site, caplog)) - {"file"} == {"table"}
    [sent] = [each for each in app.settle() if each.recipient == "new"]
    app.report("email", "new@example.com", "bounced", message=sent.id, detail=f"could not deliver '{MARKER}'")
    assert len(app.sent) == 3
    app.outage("email", "2027-01-05T00:00:00Z")
    app.notify("code", to="ada", **CONTENT)
    app.advance("1m")
    assert len(app.messages(state="failed").items) == 1
    assert places_with_marker(site, caplog) == set()


def test_an_erased_person_is_found_nowhere(site, caplog):
    app, id, address = site.app, f"{MARKER}-7", f"{MARKER}@example.com"
    app.set_recipient(id, name=MARKER, addresses={"email": address}, groups=["solo", "team"])
    app.set_group("team", add="ada")
    app.set_group("audit", add="eve")
    app.set_preference(id, thread=MARKER, enabled=False)
    app.task("export")(lambda data: data)
    app.submit("export", {"name": MARKER}, key=MARKER, recipient=id)
    app.set_schedule("weekly", "0 9 * * fri", {"topic": "chat.message", "to": id, **CONTENT})
    for topic, to in ("chat.message", id), ("order", id), ("chat.message", "group:solo"), ("report", id):
        app.notify(topic, to=to, key=f"{MARKER} {to}", attachments=[FILE], **CONTENT)
    app.notify("chat.message", to=id, send_at="2027-02-01T00:00:00Z", **CONTENT)
    app.notify("invite", to=id, addresses={"email": f"{MARKER}@work.example"}, **CONTENT)
    app.notify("chat.message", to="group:team", title="For the team", actor=id, mentions=[id])
    app.advance("1h")
    app.outage("email", "2027-01-05T00:00:00Z")
    app.notify("chat.message", to=id, **CONTENT)
    app.advance("1h")
    sent = app.messages(recipient=id, state="sent").items[0]
    app.report("email", address, "bounced", message=sent.id, detail=f"no such user {address}")
    assert kinds(places_with_marker(site, caplog)) - {"file"} == {"table", "page"}
    app.delete_recipient(id)
    assert places_with_marker(site, caplog) == set()
    assert [item.title for item in app.inbox("ada").items] == ["For the team"]
    assert [each.reason for each in app.suppressions("email", address).items] == ["bounced"]
