import re

import httpx

from tactful import Tactful
from tactful.server.serving import listen
from tests.support.fakes.smtp import FakeSmtp
from tests.support.server import PATIENCE, eventually, serving


def test_one_click_from_the_raw_header_of_a_real_email(database_url):
    listener = listen("127.0.0.1", 0)
    with FakeSmtp() as smtp:
        config = {
            "server_url": f"http://127.0.0.1:{listener.getsockname()[1]}",
            "channels": {"email": smtp.table()},
            "topics": {
                "chat.*": {"label": "Chat", "batch": 0},
                "chat.direct": {"via": {"email": {"enabled": True}}},
                "order": {"batch": 0},
            },
        }
        with (
            Tactful(config, database=database_url) as app,
            serving(app, listener=listener),
            httpx.Client(timeout=PATIENCE, trust_env=False) as provider,
        ):
            app.set_recipient("ada", addresses={"email": smtp.address})
            app.set_preference("ada", topic="chat.room", channel="email", enabled=True)
            app.set_preference("ada", thread="launch", channel="email", enabled=True)
            app.notify("chat.room", to="ada", thread="launch")
            smtp.wait_for(1)
            url = re.search(rb"\r\nList-Unsubscribe: <([^>\s]+)>\r\n", smtp.sources[0])[1].decode()

            rules = app.get_preferences("ada")
            assert "Chat" in provider.get(url).text
            assert app.get_preferences("ada") == rules

            one_click = {"List-Unsubscribe": "One-Click"}
            multipart = {"List-Unsubscribe": (None, "One-Click")}
            for response in (provider.post(url, files=multipart), provider.post(url, data=one_click)):
                assert response.status_code == 200
                assert "You are unsubscribed" in response.text

            stopped = [app.notify(topic, to="ada", thread="launch") for topic in ("chat.room", "chat.direct")]
            app.notify("order", to="ada")
            assert smtp.wait_for(2)[1].title == "order"
            eventually(lambda: len(app.inbox("ada").items) == 4)
            fates = [fate for each in stopped for fate in app.explain(each.id).fates if fate.channel == "email"]
            assert [(fate.state, fate.reason) for fate in fates] == [("skipped", "muted")] * 2


def test_it_stops_what_waits_and_spares_a_thread_of_another_topic(site):
    site.app.set_preference("ada", channel="email", enabled=False)
    for thread, topic in {"launch": "chat.room", "parcel": "order"}.items():
        site.app.set_preference("ada", thread=thread, channel="email", enabled=True)
        site.app.notify(topic, to="ada", thread=thread)
    site.app.advance()
    site.http.post(site.link("unsubscribe", ["ada", "email", ["chat.*"]]))
    assert [item.topic for message in site.app.settle() for item in message.items] == ["order"]


def test_unsubscribing_from_everything_leaves_only_mandatory_mail(site):
    site.choose({"news.* via email": "daily"})
    site.http.post(site.link("unsubscribe", ["ada", "email", ["*"]]))
    for topic in ("news.weekly", "chat.room", "account.reset"):
        site.app.notify(topic, to="ada")
    assert [message.title for message in site.app.settle()] == ["account.reset"]


def test_a_link_for_a_channel_that_is_gone_still_succeeds(site):
    assert site.http.post(site.link("unsubscribe", ["ada", "old", ["*"]])).status_code == 200
