import subprocess
import sys

import pytest

from tactful.model.message import Attachment
from tests.content.drafts import NOW, composer, draft, item


@pytest.fixture
def compose(tmp_path):
    compose = composer(tmp_path, {}, app_url="https://acme.example").compose
    return lambda *items, **fields: compose(draft(*items, **fields))


def test_one_item_goes_as_it_is_even_by_push(compose):
    message = compose(item("Bob's Q&A <b>", "x" * 500), channel="push")
    assert (message.title, message.body, message.html) == ("Bob's Q&A <b>", "x" * 500, None)
    assert compose(item("A")).body == ""


def test_several_items_are_listed(compose):
    message = compose(item("A", "x"), item("B", "y", severity="warning"), item("C\nD"))
    assert (message.title, message.body) == ("3 new alerts", "• A\nx\n\n• B\ny\n\n• C D")
    assert message.severity == "warning"


def test_a_digest_is_a_list_even_of_one(compose):
    message = compose(item("A"), digest="weekly")
    assert (message.title, message.body) == ("Weekly digest: 1 new alert", "• A")


@pytest.mark.parametrize(("digest", "title"), [("hourly", "Hourly"), ("weekdays", "Daily")])
def test_a_digest_is_titled_by_its_cadence(compose, digest, title):
    assert compose(item("A"), digest=digest).title == f"{title} digest: 1 new alert"


def test_text_shows_a_hundred_items(compose):
    items = [item(str(number)) for number in range(112)]
    assert compose(*items[:100]).body.endswith("• 99")
    message = compose(*items)
    assert message.body.endswith("• 99\n\n…and 12 more")
    assert len(message.items) == 112


def test_the_push_ladder(compose):
    first, second = item("A" * 10, "x" * 86), item("B" * 10, "y" * 86)
    assert len(compose(first, second, channel="push").body) == 200
    first.body += "!"
    assert compose(first, second, channel="push").body == "• AAAAAAAAAA\n• BBBBBBBBBB"
    assert len(compose(first, second, channel="email").body) == 201
    long = [item(letter * 65) for letter in "abc"]
    assert compose(*long, channel="push").body == f"• {'a' * 65}\n• {'b' * 65}\n• {'c' * 59}..."


def test_the_link_is_the_shared_one_or_the_app(compose):
    here, there = item("A", link="https://acme.example/1"), item("B", link="https://acme.example/2")
    assert compose(here).link == compose(here, here).link == "https://acme.example/1"
    assert compose(here, there).link == compose(item("C")).link == "https://acme.example"


def test_the_envelope_passes_through(compose):
    fields = {
        "sender": "a@acme.example",
        "reply_to": "b@acme.example",
        "attachments": [Attachment("a.txt", "text/plain", b"a")],
        "expires_at": NOW,
        "unread": 4,
        "unsubscribe_url": "https://acme.example/u",
        "locale": "de",
        "collapse_key": "c1",
    }
    message = compose(item("A"), **fields)
    assert {name: getattr(message, name) for name in fields} == fields


def test_plain_english_loads_no_heavy_library(pytestconfig):
    script = """
import pathlib, sys
from tests.content.drafts import *
composer(pathlib.Path("absent"), {}).compose(draft(item("A"), item("B"), channel="email"))
print(sorted({"jinja2", "babel", "mrml", "regex", "langcodes", "selectolax"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, cwd=pytestconfig.rootpath) == "[]\n"
