"""A URL that a recipient chose must be HTTPS and public. Only loopback is ever the target here."""

import socket

import pytest

from tactful.channels.curl import route
from tests.support.channels import message, opened
from tests.support.fakes.certificates import ca_file
from tests.support.fakes.http import HttpRecorder
from tests.support.fakes.webpush import FakePushService

TABLES = {
    "webhook": {},
    "webpush": {"subject": "mailto:ops@acme.example"},
    "slack": {},
    "discord": {},
}


@pytest.fixture(autouse=True)
def resolver(monkeypatch):
    """Every name resolves to the addresses in this list."""
    addresses = ["127.0.0.1"]

    def getaddrinfo(host, port, *_, **__):
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port)) for address in addresses]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return addresses


@pytest.fixture
def inside():
    with HttpRecorder(tls=True) as inside:
        yield inside


def address_at(kind, url):
    return FakePushService().address | {"endpoint": url} if kind == "webpush" else url


async def attempt(kind, url, **keys):
    """As for an address that was stored while the guard was off."""
    async with opened({"type": kind, "ca_file": ca_file(), **TABLES[kind], **keys}) as channel:
        return await channel.send(message(), address_at(kind, url))


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize(
    "host",
    [
        "hooks.acme.example",
        "127.0.0.1",
        "127.1",
        "2130706433",
        "0x7f.1",
        "[::ffff:127.0.0.1]",
        "１２７.0.0.1",
    ],
)
async def test_no_spelling_of_a_private_host_is_reached(inside, kind, host):
    outcome = await attempt(kind, f"https://{host}:{inside.port}/credential")
    assert outcome.status == "failed"
    assert "allow_private" in outcome.detail
    assert "credential" not in outcome.detail
    assert inside.connections == 0


async def test_a_public_host_is_reached_unless_it_also_has_a_private_address(inside, resolver, monkeypatch):
    monkeypatch.setattr(route, "is_public", lambda ip: ip == "127.0.0.1")
    monkeypatch.setattr(route, "check_public", lambda scheme, host: None)  # the certificate is for localhost
    assert (await attempt("webhook", f"https://localhost:{inside.port}/")).status == "sent"
    resolver.append("127.0.0.2")
    assert (await attempt("webhook", f"https://localhost:{inside.port}/")).status == "failed"
    assert len(inside.requests) == 1


async def test_plain_http_is_refused_even_to_a_public_host(monkeypatch):
    monkeypatch.setattr(route, "is_public", lambda ip: True)
    with HttpRecorder() as plain:
        outcome = await attempt("webhook", f"http://hooks.acme.example:{plain.port}/")
    assert (outcome.status, plain.connections) == ("failed", 0)


@pytest.mark.parametrize("kind", TABLES)
async def test_allow_private_lifts_both_rules(kind):
    with HttpRecorder() as plain:
        assert (await attempt(kind, plain.url, allow_private=True)).status == "sent"


@pytest.mark.parametrize("kind", TABLES)
async def test_the_owners_url_is_trusted_and_lends_its_connection_to_no_other(kind):
    with HttpRecorder(tls=True) as inside:
        own, other = (address_at(kind, f"https://localhost:{inside.port}/{path}") for path in ("own", "other"))
        async with opened({"type": kind, "ca_file": ca_file(), "to": own, **TABLES[kind]}) as channel:
            assert (await channel.send(message(), own)).status == "sent"
            assert (await channel.send(message(), other)).status == "failed"
    assert [request.path for request in inside.requests] == ["/own"]
