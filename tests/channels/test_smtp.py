import pytest

from tactful.config import load_settings
from tests.support.channels import deliver, opened, send
from tests.support.fakes.certificates import ca_file
from tests.support.fakes.smtp import FakeSmtp


@pytest.fixture
def server():
    with FakeSmtp() as server:
        yield server


async def outcome_of(server, address="ada@example.com", **keys):
    async with opened(server.table() | keys) as channel:
        return await send(channel, address)


@pytest.mark.parametrize("security", ["tls", "starttls"])
async def test_tls_is_verified(security):
    with FakeSmtp(security, login=True) as server, FakeSmtp(security, names=["other.example"]) as impostor:
        assert "not trusted" in (await outcome_of(server, ca_file=None)).detail
        assert "not trusted" in (await outcome_of(impostor)).detail
        assert (await outcome_of(server)).status == "sent"
    assert (len(server.received), impostor.received) == (1, [])


def test_the_type_may_be_in_capitals(server):
    assert load_settings({"channels": {"email": server.table() | {"type": "SMTP"}}}).channels["email"].type == "smtp"


async def test_starttls_is_insisted_on(server):
    outcome = await outcome_of(server, security="starttls", user="acme", password="x")
    assert "does not offer STARTTLS; the login would travel in the clear" in outcome.detail
    assert 'security = "none"' in (await outcome_of(server, security="starttls")).detail
    assert server.received == []


async def test_opportunistic_is_plain_only_where_starttls_is_not_offered(server):
    assert (await outcome_of(server, security="opportunistic")).status == "sent"
    with FakeSmtp("starttls") as offering:
        assert (await outcome_of(offering, security="opportunistic", ca_file=ca_file())).status == "sent"
        assert "not trusted" in (await outcome_of(offering, security="opportunistic", ca_file=None)).detail


async def test_connections_are_reused_and_then_renewed(server):
    async with opened(server.table() | {"messages_per_connection": 3}) as channel:
        for _ in range(7):
            await send(channel, server.address)
    assert (len(server.received), server.connections) == (7, 3)


async def test_a_connection_that_the_server_dropped_costs_no_attempt(server):
    async with opened(server.table()) as channel:
        await send(channel, server.address)
        server.drop_connections()
        assert (await send(channel, server.address)).status == "sent"
    assert len(server.received) == 2


@pytest.mark.parametrize("security", ["none", "starttls"])
async def test_accepted_and_then_dropped_is_sent(security):
    with FakeSmtp(security) as server:
        server.trouble("accepted, dropped", times=3)
        async with opened(server.table()) as channel:
            assert [(await send(channel, server.address)).status for _ in range(3)] == ["sent"] * 3
    assert len(server.received) == 3


@pytest.mark.parametrize(
    ("reply", "meaning"),
    [
        ("550 5.1.2 No such domain", "gone"),
        ("550 5.2.1 Mailbox disabled", "gone"),
        ("550 5.1.1 Sender address rejected: user unknown", "failed"),
        ("550 5.1.10 Null MX", "failed"),
        ("550 No", "failed"),
        ("450 4.1.1 Not known yet", "retry"),
        ("552 Too many recipients", "retry"),
    ],
)
async def test_replies_to_rcpt(server, reply, meaning):
    server.trouble(reply)
    outcome = await outcome_of(server)
    assert (outcome.status, outcome.detail) == (meaning, f"SMTP {reply[:3]}: {reply[4:]}")


async def test_an_international_domain_needs_no_extension_but_a_local_part_does():
    with FakeSmtp(smtputf8=False) as old, FakeSmtp() as new:
        await outcome_of(old, "ada@faß.example")
        refused = await outcome_of(old, "jörg@example.com")
        await outcome_of(new, "jörg@example.com")
    assert [each.to for each in old.received + new.received] == ["ada@xn--fa-hia.example", "jörg@example.com"]
    assert refused.status == "failed"
    assert "SMTPUTF8" in refused.detail


async def test_lines_that_start_with_a_dot_survive(server):
    body = ".\n..\n.MAIL FROM:<eve@example.com>\r\n.\r\nend"
    assert (await deliver(server, "Dots", body)).body == body.replace("\r", "")
