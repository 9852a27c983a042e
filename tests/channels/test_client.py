"""The HTTP client: connections, proxies, limits, and processes."""

import asyncio
import os
import resource
import subprocess
import sys
import threading
from base64 import b64encode
from contextlib import ExitStack, asynccontextmanager

import pytest
import trustme

from tactful.channels.client import Client
from tactful.channels.outcomes import Undelivered
from tests.support.channels import opened, send, settings_of
from tests.support.fakes.certificates import ca_file
from tests.support.fakes.http import Answer, HttpRecorder
from tests.support.fakes.mobile import FakeApns
from tests.support.fakes.proxy import FakeProxy
from tests.support.fakes.webhook import FakeWebhook


@pytest.fixture
def server():
    with HttpRecorder(tls=True) as server:
        yield server


@asynccontextmanager
async def client_with(needs_headers=True, **keys):
    table = {"type": "webhook", "url": "https://127.0.0.1:1", "ca_file": ca_file(), **keys}
    client = Client(settings_of(table), needs_headers)
    try:
        yield client
    finally:
        await client.close()


async def post(url, **keys):
    """The reply, or the outcome if there was none."""
    async with client_with(**keys) as client:
        try:
            return await client.request("POST", url, {}, b"x")
        except Undelivered as error:
            return error.outcome


async def test_a_reused_handle_carries_nothing_over(server):
    large = os.urandom(2_000_000)
    sent = [("PUT", {"x-a": "1"}, large), ("GET", {}, None), ("POST", {}, b"a\0b"), ("POST", {}, None)]
    async with client_with() as client:
        for number, (method, headers, body) in enumerate(sent):
            server.accepted = Answer(body=str(number), headers={f"X-{number}": "é"})
            reply = await client.request(method, server.url, headers, body)
            assert (reply.text, dict(reply.headers)) == (str(number), {"content-length": "1", f"x-{number}": "é"})
    assert [(each.method, each.body) for each in server.received] == [(method, body or b"") for method, _, body in sent]
    assert [each.headers.keys() & {"x-a", "expect"} for each in server.received] == [{"x-a"}, set(), set(), set()]


async def test_retry_after_is_read_also_after_a_long_run_of_successes(server):
    async with client_with(needs_headers=False) as client:
        replies = [await client.request("POST", server.url, {}, b"x") for _ in range(40)]
        assert (replies[-1].headers, replies[-1].body) == ({}, b"")
        for seconds in 90, 80_000:
            server.trouble(Answer(429, "slow down", {"Retry-After": str(seconds)}))
            reply = await client.request("POST", server.url, {}, b"x")
            assert (reply.pause(), reply.text) == (seconds, "slow down")


@pytest.mark.parametrize("password", ["p€ss", "p%E2%82%ACss"])
async def test_a_login_and_a_path_go_out_as_utf_8(server, password):
    await post(server.url.replace("//", f"//bob:{password}@") + "/é/../x?q=€#fragment")
    assert server.received[0].headers["authorization"] == "Basic " + b64encode("bob:p€ss".encode()).decode()
    assert server.received[0].target == "/%C3%A9/../x?q=%E2%82%AC"


@pytest.mark.parametrize("url", ["file:///absent", "ftp://127.0.0.1:{}/", "https://127.0.0.1:{}/a b", "127.0.0.1:{}"])
async def test_only_http_urls_are_requested(server, url):
    assert (await post(url.format(server.port))).status == "failed"
    assert server.connections == 0


@pytest.mark.parametrize("value", ["a\r\nX-Evil: 1", "a\nb", "a\rb", "a\n"])
async def test_a_header_cannot_add_another(server, value):
    async with client_with() as client:
        with pytest.raises(Undelivered, match="line break"):
            await client.request("POST", server.url, {"X-A": value, "X-B": "1"}, b"")


@pytest.mark.parametrize("provider", [FakeApns, FakeWebhook])
@pytest.mark.parametrize("timed_by_caller", [False, True])
async def test_a_connection_that_falls_silent_is_dropped(provider, timed_by_caller):
    with provider() as fake:
        async with opened(fake.table() | {"timeout": "2s"}) as channel:
            await asyncio.gather(*(send(channel, fake.address) for _ in range(3)))
            fake.fall_silent()
            if timed_by_caller:
                with pytest.raises(TimeoutError):
                    await asyncio.wait_for(send(channel, fake.address), 1.2)
            else:
                outcome = await send(channel, fake.address)
                assert (outcome.status, outcome.concerns) == ("retry", None)
                assert "did not answer in time" in outcome.detail
            assert (await send(channel, fake.address)).status == "sent"


async def test_one_silent_request_holds_up_no_other_and_ends_with_the_client(server):
    threads = threading.active_count()
    async with client_with() as client:
        server.trouble("silent")
        stuck = asyncio.create_task(client.request("POST", server.url, {}, b"x"))
        await asyncio.to_thread(server.wait_until_troubles_are_met)
        replies = await asyncio.gather(*(client.request("POST", server.url, {}, b"x") for _ in range(40)))
        assert all(reply.ok for reply in replies)
    with pytest.raises(Undelivered, match="closed"):
        await stuck
    assert "tactful-http" not in [thread.name for thread in threading.enumerate()[threads:]]


async def test_connections_to_many_hosts_are_kept():
    connections = []

    async def serve(reader, writer):
        connections.append(writer)
        while await reader.read(4096):
            writer.write(b"HTTP/1.1 204 -\r\n\r\n")

    servers = [await asyncio.start_server(serve, "127.0.0.1") for _ in range(220)]
    async with client_with(concurrency=8) as client:
        for each in servers * 2:
            await client.request("GET", f"http://127.0.0.1:{each.sockets[0].getsockname()[1]}", {})
    for each in [*servers, *connections]:
        each.close()
    assert len(connections) == 220


async def test_sockets_numbered_beyond_1024_work(server):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        for _ in range(1030):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        assert (await post(server.url)).ok


@pytest.mark.parametrize(
    ("variables", "key", "tunnels"),
    [
        ({"HTTPS_PROXY": "{}"}, None, 1),
        ({"all_proxy": "{}"}, None, 1),
        ({"HTTP_PROXY": "{}"}, None, 0),
        ({"https_proxy": "{}", "NO_PROXY": "acme.example,127.0.0.0/8"}, None, 0),
        ({"https_proxy": "{}"}, False, 0),
        ({"no_proxy": "*"}, "{}", 1),
    ],
)
async def test_the_proxy_is_the_channels_or_the_environments(server, monkeypatch, variables, key, tunnels):
    with FakeProxy(server) as proxy:
        for name, value in variables.items():
            monkeypatch.setenv(name, value.format(proxy.url))
        keys = {} if key is None else {"proxy": key and proxy.url}
        assert (await post(server.url, **keys)).ok
    assert (len(proxy.received), len(server.received)) == (tunnels, 1)


async def test_plain_http_goes_to_its_proxy(monkeypatch):
    with HttpRecorder() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("//", "//bob:p€ss@"))
        assert (await post("http://127.0.0.1:1/hook")).ok
    assert proxy.received[0].target == "http://127.0.0.1:1/hook"
    assert proxy.received[0].headers["proxy-authorization"] == "Basic " + b64encode("bob:p€ss".encode()).decode()


async def test_a_proxys_refusal_is_named_and_is_not_the_servers_reply(server):
    with FakeProxy(server) as proxy:
        proxy.trouble("refused")
        refused = await post(server.url, proxy=proxy.url.replace("//", "//bob:hunter2@"))
    absent = await post(server.url, proxy=proxy.url)
    assert (refused.detail, refused.concerns) == (f"{server.url}: the proxy answered HTTP 407", "provider")
    assert absent.detail == f"{server.url}: connection refused at the proxy"


async def test_the_systems_authorities_count_beside_ca_file(server, monkeypatch, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    assert "not trusted" in (await post(server.url, ca_file=str(tmp_path / "other.pem"))).detail
    monkeypatch.setenv("SSL_CERT_FILE", ca_file())
    assert (await post(server.url, ca_file=str(tmp_path / "other.pem"))).ok


def test_a_forked_child_makes_its_own_connections_and_spares_its_parents(server, request):
    program = f"""
import asyncio, os, sys
from tests.support.channels import context, open_channel, send, settings_of
channel = open_channel(settings_of({{"type": "webhook", "allow_private": True, "ca_file": {ca_file()!r}}}), context())
def deliver(loop): assert loop.run_until_complete(send(channel, {server.url!r})).status == "sent"
deliver(loop := asyncio.new_event_loop())
if os.fork() == 0:
    deliver(loop := asyncio.new_event_loop())
    sys.exit(loop.run_until_complete(channel.close()))
assert os.wait()[1] == 0
deliver(loop)
channel.client._pools.popitem()[1].retire()
deliver(loop)
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=request.config.rootpath, timeout=60)
    assert (len(server.received), server.connections) == (4, 3)
