"""XOAUTH2, with a fake token server and a fake mail server."""

import asyncio
import time

import pytest

from tactful import InvalidInput
from tests.support.channels import opened, send, settings_of
from tests.support.fakes.oauth import CLIENT_SECRET, FakeTokenServer
from tests.support.fakes.smtp import FakeSmtp


@pytest.fixture(params=[None, "refresh-0"], ids=["client credentials", "refresh token"])
def server(request):
    with FakeTokenServer(request.param) as tokens, FakeSmtp("starttls", tokens=tokens) as server:
        yield server


async def test_one_token_serves_until_it_runs_out_or_is_revoked(server, monkeypatch):
    async def tokens_after_sending():
        outcomes = await asyncio.gather(*(send(channel, server.address, id=f"msg_{n}") for n in range(3)))
        assert {each.status for each in outcomes} == {"sent"}
        return len(server.tokens.requests)

    async with opened(server.table() | {"messages_per_connection": 1}) as channel:
        assert await tokens_after_sending() == 1
        assert await tokens_after_sending() == 1
        server.tokens.valid.clear()
        assert await tokens_after_sending() == 2
        monkeypatch.setattr("tactful.channels.oauth.time", lambda: time.time() + 590)
        assert await tokens_after_sending() == 3


async def test_a_wrong_secret_pauses_after_one_request(server):
    table = server.table()
    table["oauth"]["client_secret"] = "the-wrong-one"
    async with opened(table) as channel:
        outcomes = await asyncio.gather(*(send(channel, server.address, id=f"msg_{n}") for n in range(8)))
    detail = "no access token, HTTP 401: invalid_client Not ***; check oauth"
    assert {(each.status, each.retry_after, each.detail) for each in outcomes} == {("paused", 60, detail)}
    assert (len(server.tokens.requests), server.logins) == (1, 0)


async def test_a_mailbox_that_refuses_a_new_token_pauses(server):
    async with opened(server.table() | {"user": "someone else"}) as channel:
        outcome = await send(channel, server.address)
    assert (outcome.status, server.logins) == ("paused", 1)
    assert "check user, oauth" in outcome.detail


async def test_a_token_server_that_is_down_is_retried(server):
    server.tokens.trouble("temporary")
    async with opened(server.table()) as channel:
        outcome = await send(channel, server.address)
        assert (outcome.status, outcome.concerns) == ("retry", "provider")
        assert (await send(channel, server.address)).status == "sent"


def test_the_settings():
    oauth = {"token_url": "https://login.example/token", "client_id": "app", "client_secret": CLIENT_SECRET}
    table = {"type": "smtp", "host": "mail.example", "sender": "a@acme.example", "user": "a", "oauth": oauth}
    assert CLIENT_SECRET in settings_of(table).secrets()
    assert CLIENT_SECRET not in repr(settings_of(table))
    for change, field in (
        ({"password": "x"}, "password"),
        ({"user": None}, "user"),
        ({"security": "opportunistic"}, "security"),
        ({"oauth": oauth | {"client_secret": None}}, "oauth"),
        ({"oauth": oauth | {"token_url": "http://login.example/token"}}, "oauth.token_url"),
    ):
        with pytest.raises(InvalidInput) as refusal:
            settings_of(table | change)
        assert refusal.value.field == field
