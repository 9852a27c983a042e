"""Providers' callbacks, from the socket to the suppression list."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from tactful import Tactful
from tests.support.fakes.callbacks import CALLBACKS, URL
from tests.support.server import client, serving

ADA, BOB, PHONE = "ada@example.com", "bob@example.com", "+14155550123"


@contextmanager
def taking(*providers, database=None):
    """A server whose channel `out` has these providers, and a way to post a callback to it."""
    first, *others = (each.table for each in providers)
    tables = {"server_url": URL.removesuffix("/feedback/out"), "channels": {"out": first | {"failover": others}}}
    with Tactful(tables, database=database) as app, serving(app, worker=False) as site, client(site.url) as http:

        def post(callback, path=None):
            url = urlsplit(callback.url)
            return http.post(path or f"{url.path}?{url.query}", headers=callback.headers, content=callback.body)

        yield app, post


def suppressed(app):
    return {each.address: each.reason for each in app.suppressions(limit=1000).items}


@pytest.mark.parametrize("name", ["sendgrid", "postmark", "mailgun", "resend", "twilio"])
def test_a_bounce_counts_once_and_a_forged_one_never(name):
    provider, stranger, address = CALLBACKS[name](), CALLBACKS[name](), PHONE if name == "twilio" else ADA
    with taking(provider) as (app, post):
        event = provider.event("bounced", address, "msg_1")
        assert post(stranger.callback(event, time.time())).status_code == 401
        assert suppressed(app) == {}

        callback = provider.callback(event, time.time())
        assert post(callback).status_code == 200
        assert suppressed(app) == {address: "bounced"}

        app.unsuppress("out", address)
        for repeat in callback, provider.callback(event, time.time()):
            assert post(repeat).status_code == 200
        assert suppressed(app) == {}


def test_a_stale_oversize_or_misdirected_callback_changes_nothing():
    provider = CALLBACKS["resend"]()
    with taking(provider) as (app, post):
        event = provider.event("bounced", ADA, "msg_1")
        assert post(provider.callback(event, time.time() - 3600)).status_code == 400
        assert post(provider.callback(event | {"padding": "x" * 2**21}, time.time())).status_code == 413
        assert post(provider.callback(event, time.time()), "/feedback/other").status_code == 404
        assert suppressed(app) == {}
        assert post(provider.callback(event, time.time())).status_code == 200
        assert suppressed(app) == {ADA: "bounced"}


def test_each_provider_of_a_channel_is_heard():
    first, second = CALLBACKS["postmark"](), CALLBACKS["mailgun"]()
    with taking(first, second) as (app, post):
        post(first.callback(first.event("bounced", ADA, "msg_1"), time.time()))
        post(second.callback(second.event("complained", BOB, "msg_2"), time.time()))
        assert suppressed(app) == {ADA: "bounced", BOB: "complained"}


def test_batches_that_come_together_are_all_stored_and_no_node_takes_a_repeat(database_url):
    provider = CALLBACKS["sendgrid"]()
    batches = [[provider.event("bounced", f"p{n}.{m}@example.com", "msg_1") for m in range(40)] for n in range(8)]
    callbacks = [provider.callback(batch, time.time()) for batch in batches]
    with (
        taking(provider, database=database_url) as (app, post),
        taking(provider, database=database_url) as (_, post_elsewhere),
        ThreadPoolExecutor(16) as pool,
    ):
        answers = [pool.submit(each, callback) for callback in callbacks for each in (post, post_elsewhere)]
        assert {answer.result().status_code for answer in answers} == {200}
        assert len(suppressed(app)) == 320

        app.unsuppress("out", "p0.0@example.com")
        new = provider.event("bounced", ADA, "msg_2")
        post_elsewhere(provider.callback([batches[0][0], new], time.time()))
        assert ADA in suppressed(app) and "p0.0@example.com" not in suppressed(app)
