import threading

import pytest

from tactful import Tactful
from tactful.engine.personal import tabs
from tests.support.server import bearer, eventually, serving
from tests.support.streams import arrivals, following


def titles(frames):
    return [frame.data["item"]["title"] for frame in frames]


def presence(app):
    return app.get_recipient("ada").presence


@pytest.fixture
def other_node(site, tables, clock):
    with Tactful(tables, database=site.app.settings.database, clock=clock) as app, serving(app, worker=False) as node:
        yield node


def test_a_stream_on_one_node_follows_what_happens_on_another(site, other_node, database_url):
    site.app.notify("a", to="ada", title="Before")
    site.app.inbox("ada")
    with following(other_node.http) as frames:
        assert next(frames).data == {"unread": 1}
        site.app.notify("a", to="bob", title="For bob")
        site.app.notify("a", to="ada", title="After", key="k")
        assert titles([next(frames)]) == ["After"]
        assert next(frames).data == {"unread": 2}
        site.app.cancel("a", "k")
        assert next(frames).data == {"unread": 1}
        site.app.mark("ada", "read")
        assert next(frames).data == {"unread": 0}


def test_reconnecting_amid_a_flood_gives_no_gap_and_no_repeat(site, other_node, database_url):
    def send(app, name):
        for n in range(10):
            app.notify_many({"topic": "a", "to": "ada", "title": f"{name} {n} {m}"} for m in range(12))
            app.inbox("ada", limit=1)  # which fans out, beside the worker

    senders = [threading.Thread(target=send, args=(node.app, node.url)) for node in (site, other_node)]
    for sender in senders:
        sender.start()
    seen = []
    for node, count in (site, 7), (other_node, 33), (site, 80), (other_node, 120):
        with following(node.http, headers={"Last-Event-ID": seen[-1].id if seen else "0"}) as frames:
            seen += arrivals(frames, count)
    for sender in senders:
        sender.join()
    stored = sorted(site.app.inbox("ada", limit=1000).items, key=lambda item: int(item.id))
    assert titles(seen) == [item.title for item in stored]


def test_it_says_what_should_pop_up_and_keeps_back_what_goes_only_by_email(site, clock):
    def shown_as(frames):
        data = arrivals(frames, 1)[0].data
        return data["item"]["topic"], data["inbox"], data["desktop"], data["sound"]

    site.app.set_preference("ada", topic="noise", channel="sound", enabled=False)
    with following(site.http, tab="one", cursor=0) as frames:
        site.app.notify_many({"topic": topic, "to": "ada"} for topic in ("receipt", "a", "noise"))
        assert shown_as(frames) == ("a", "shown", True, True)
        assert shown_as(frames) == ("noise", "hidden", True, False)
    clock.ahead = 600
    with following(site.http, cursor=0) as frames:
        assert shown_as(frames) == ("a", "shown", False, False)


def test_a_stream_ends_with_its_token(site, clock):
    with following(site.http, headers=bearer(site.app.token("ada", expires_in=60))) as frames:
        next(frames)
        clock.ahead = 62
        assert list(frames) == []


def test_presence_follows_tabs_on_all_nodes(site, other_node, database_url, monkeypatch):
    monkeypatch.setattr(tabs, "GRACE", 0.0)
    with following(site.http, tab="one", visible=False):
        assert presence(site.app) == "away"
        with following(other_node.http, tab="two"):
            assert presence(site.app) == "online"
        eventually(lambda: presence(site.app) == "away")
        other_node.http.put("/v1/recipients/ada/tabs/one", json={"visible": True})
        assert presence(site.app) == "online"
        site.app.set_presence("ada", "busy")
        site.http.put("/v1/recipients/ada/tabs/one", json={"visible": False})
        assert presence(site.app) == "busy"
    eventually(lambda: presence(site.app) == "offline")
    assert site.http.put("/v1/recipients/ada/tabs/one", json={"visible": True}).status_code == 404
