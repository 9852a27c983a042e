"""Random histories of people in several tenants: nothing that they are shown crosses a tenant's line."""

import re
from contextlib import ExitStack
from itertools import takewhile

import pytest

from tests.support.histories import AUDIENCE, History, seeds
from tests.support.server import client, serving
from tests.support.streams import following
from tests.support.world import World

TENANTS = ["acme", "globex", "initech"]
SERVER_URL = "https://notify.example"


def tenants_in(text):
    """Every title, name, sender, colour and logo of a tenant has its id in it, or leads back to it."""
    return {each for each in TENANTS if each in text.lower() or color_of(each) in text}


def color_of(tenant):
    return f"#1{TENANTS.index(tenant)}3457"


@pytest.fixture(params=seeds("0-3"))
def history(request):
    """With much that is sent, and some that still waits."""
    url = request.getfixturevalue("postgres_url" if request.param % 3 == 2 else "sqlite_url")
    with ExitStack() as stack:

        def make_world(toml, channels):
            return stack.enter_context(World(f'server_url = "{SERVER_URL}"\n{toml}', url, channels))

        history = History(make_world, request.param, outages=True, tenants=[None, *TENANTS])
        for id in TENANTS:
            logo = f"https://{id}.example/logo.png"
            history.w.set_tenant(id, name=id.title(), sender=f"hello@{id}.example", logo_url=logo, color=color_of(id))
        history.run(70)
        history.w.outage("email", until=history.w.now)
        # These give each tenant an email, and a message that waits and is known by its size.
        for size, id in enumerate(TENANTS, 2):
            history.w.set_recipient("kim", addresses={"email": "kim@example.com"})
            history.w.notify("other", to="kim", title=f"{id} first", tenant=id, severity="critical")
            history.w.set_preference("kim", digest="weekly")
            history.w.notify_many([{"topic": "other", "to": "kim", "title": id, "tenant": id}] * size)
        history.w.advance()
        yield history


def check_messages(w):
    for message in w.sent:
        shown = f"{message.title} {message.body} {message.html} {message.sender}"
        assert {item.tenant for item in message.items} == {message.tenant}
        assert tenants_in(shown) == {message.tenant} - {None}


def check_inbox(http, everything, id, tenant):
    """Page by page and thread by thread, it has exactly the tenant's items and those with none."""
    path, titles, cursor = f"/v1/recipients/{id}/inbox", [], {}
    while cursor is not None:
        page = http.get(path, params={"limit": 5, **cursor}).json()
        titles += [item["title"] for item in page["items"]]
        cursor = page["cursor"] and {"cursor": page["cursor"]}
    own = [item for item in everything if item.tenant in (tenant, None)]
    assert titles == [item.title for item in own]
    assert page["unread"] == sum(item.read_at is None for item in own)
    threads = http.get(path, params={"limit": 200, "group_by": "thread"})
    assert tenants_in(threads.text) <= {tenant}
    assert sum(item["count"] for item in threads.json()["items"]) == len(own)
    assert tenants_in(http.get(f"/v1/recipients/{id}/preferences").text) <= {tenant}


def check_stream(w, http, id, tenant):
    """What it replays, and then what it brings live, up to an event with no tenant that marks the end."""
    with following(http, id, cursor=0) as frames:
        for each in TENANTS:
            w.notify("other", to=id, title=f"{each} live", tenant=each)
        w.notify("other", to=id, title="The end")
        w.advance()
        assert tenants_in(str(list(takewhile(lambda frame: "The end" not in str(frame), frames)))) == {tenant}


def check_pages(w, http):
    latest = {(each.recipient, each.tenant): each for each in w.sent if each.unsubscribe_url and each.html}
    assert {("kim", id) for id in TENANTS} <= latest.keys()
    for (id, tenant), email in latest.items():
        pages = {
            kind: http.get(path).text
            for path, kind in re.findall(rf'href="{SERVER_URL}(/(unsubscribe|preferences)/.*?)"', email.html)
        }
        # A signed link is random text, which may spell anything.
        shown = [tenants_in(re.sub(r"[\w.-]{40,}", "", page)) for page in pages.values()]
        assert shown == [{tenant} - {None}] * 2
        if id == "kim":
            assert re.findall(r"(\d+) notifications?", pages["preferences"]) == [str(TENANTS.index(tenant) + 2)]


def check_marks(w, http, id, tenant):
    def others():
        return [
            (item.title, item.read_at) for item in w.inbox(id, limit=1000).items if item.tenant not in (tenant, None)
        ]

    before = others()
    assert http.post(f"/v1/recipients/{id}/mark", json={"state": "archived"}).status_code == 200
    assert others() == before != []


def test_no_message_inbox_page_stream_event_or_hosted_page_crosses_a_tenants_line(history):
    w = history.w
    with serving(w, worker=False) as served:
        with client(served.url) as visitor:
            check_pages(w, visitor)
        for id, tenant in zip(AUDIENCE, history.dice.sample(TENANTS, 2), strict=True):
            with client(served.url, w.token(id, tenant=tenant)) as http:
                check_inbox(http, w.inbox(id, limit=1000).items, id, tenant)
                check_stream(w, http, id, tenant)
                check_marks(w, http, id, tenant)
    w.settle()
    check_messages(w)
