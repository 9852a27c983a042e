"""Mail through a real Postfix, which offers PIPELINING and CHUNKING."""

import email
import email.policy

import pytest

from tactful.channels.bounce_mail import read_bounce
from tactful.model.message import Attachment
from tests.support.channels import opened, send
from tests.support.postfix import running_postfix


@pytest.fixture(scope="module")
def postfix():
    with running_postfix() as postfix:
        yield postfix


@pytest.mark.parametrize("kilobytes", [25, 300], ids=["in one chunk", "after DATA"])
async def test_mail_reaches_the_mailbox(postfix, kilobytes):
    bill = Attachment("März.pdf", "application/pdf", bytes(range(256)) * 4 * kilobytes)
    fields = {"html": "<p>84,20 €</p>", "attachments": [bill]}
    async with opened(postfix.table()) as channel:
        assert await channel.check() is None
        outcomes = [
            await send(channel, address, "Счёт & Q", "84,20 €\n.\nend", **fields)
            for address in ("Ada <ada@example.com>", "bob@example.com", "ada@example.com")
        ]
    assert [each.status for each in outcomes] == ["sent", "gone", "sent"]
    mails = [email.message_from_bytes(each, policy=email.policy.default) for each in postfix.take_mail("ada", 2)]
    for outcome in outcomes[::2]:
        [mail] = [each for each in mails if f"ESMTPSA id {outcome.provider_id}" in each["Received"]]  # TLS and a login
        assert mail["Subject"] == "Счёт & Q"
        assert mail.get_body(["plain"]).get_content() == "84,20 €\n.\nend"
        assert next(mail.iter_attachments()).get_content() == bill.content


async def test_refusals_are_told_apart(postfix):
    async with (
        opened(postfix.table() | {"envelope_sender": None}) as channel,
        opened(postfix.table() | {"envelope_sender": "hi@banned.example"}) as banned,
        opened(postfix.table() | {"password": "wrong"}) as stranger,
    ):
        assert (await send(channel, "ada@elsewhere.example")).status == "failed"
        assert (await send(channel, "ada@example.com", sender="hi@banned.example")).status == "failed"
        assert (await send(banned, "ada@example.com")).status == "paused"
        assert (await send(stranger, "ada@example.com")).status == "paused"
        assert "check user, password" in await stranger.check()


async def test_a_late_bounce_is_read(postfix):
    kept = {}
    async with opened(postfix.table(), kept) as channel:
        assert (await send(channel, "Bob <bob@late.example>", id="msg_7")).status == "sent"
    [bounce] = postfix.take_mail("bounces")
    [finding] = read_bounce(bounce, kept["mail"])
    assert finding == ("msg_7", "bob@late.example", "bounced", '5.1.1 unknown user: "bob@late.example"')
    assert read_bounce(bounce, "another installation's secret") == []
