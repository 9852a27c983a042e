import time
from email.utils import formatdate

import pytest
from standardwebhooks import Webhook

from tactful.channels.curl import pool
from tests.support.channels import deliver, message, opened, send
from tests.support.fakes.certificates import ca_file
from tests.support.fakes.http import Answer, HttpRecorder
from tests.support.fakes.webhook import SECRET, FakeWebhook

OTHER_SECRET = "whsec_YW5vdGhlciBzaWduaW5nIGtleSBmb3IgdGVzdHM="


@pytest.fixture
def receiver():
    with HttpRecorder() as receiver:
        yield receiver


async def post(url, times=1, **keys):
    async with opened({"type": "webhook", "url": url, **keys}) as channel:
        return [await channel.send(message(), channel.settings.shared_address()) for _ in range(times)][-1]


async def test_the_body_has_the_message_and_its_items():
    with FakeWebhook() as fake:
        request = (await deliver(fake, link="https://acme.example/1")).raw
    text = {"title": "New bill", "body": "84.20 EUR", "link": "https://acme.example/1"}
    item = {"id": "n_1", "topic": "bill.new", "key": None, "thread": None, "severity": "info", "actor": None}
    item |= text | {"data": {"n": 1}, "created_at": "2027-01-04T09:00:00Z"}
    item |= {"tenant": None, "actions": [], "actor_name": None, "actor_avatar_url": None, "ack_url": None}
    data = {"id": "msg_1", "recipient": "ada", "channel": "out", **text, "count": 1, "items": [item]}
    data |= {"tenant": None, "ack_url": None}
    assert request.json == {"type": "tactful.message", "timestamp": "2027-01-04T09:00:00Z", "data": data}


async def test_without_a_secret_nothing_is_signed(receiver):
    await post(receiver.url)
    assert receiver.received[0].headers["webhook-id"] == "msg_1"
    assert "webhook-signature" not in receiver.received[0].headers


@pytest.mark.parametrize(
    ("secret", "verifiers_secret"),
    [
        (SECRET + "\n", SECRET),
        (SECRET[6:], SECRET[6:]),
        ("s3cret", "s3cret"),
        ("s3cret", b"s3cret"),
        ("my-secret_key-1", "my-secret_key-1"),
        ("my-secret_key-1", b"my-secret_key-1"),
        ("not base64!", b"not base64!"),
        ("пароль", "пароль".encode()),
    ],
)
async def test_a_secret_means_what_it_means_to_the_verifier(receiver, secret, verifiers_secret):
    await post(receiver.url, secret=secret)
    assert Webhook(verifiers_secret).verify(receiver.received[0].body, receiver.received[0].headers)


async def test_during_a_rotation_both_secrets_verify(receiver):
    await post(receiver.url, secret=SECRET, previous_secret=OTHER_SECRET)
    for secret in SECRET, OTHER_SECRET:
        assert Webhook(secret).verify(receiver.received[0].body, receiver.received[0].headers)


async def test_a_recipients_own_secret_replaces_the_channels(receiver):
    async with opened({"type": "webhook", "secret": SECRET, "allow_private": True}) as channel:
        await send(channel, {"url": receiver.url, "secret": OTHER_SECRET})
    [request] = receiver.received
    assert Webhook(OTHER_SECRET).verify(request.body, request.headers)
    assert " " not in request.headers["webhook-signature"]


@pytest.mark.parametrize(
    ("status", "meaning"), [(204, "sent"), (307, "failed"), (401, "paused"), (404, "retry"), (410, "failed")]
)
async def test_statuses_from_the_shared_url(receiver, status, meaning):
    receiver.trouble(Answer(status, headers={"Location": "/elsewhere"}))
    assert (await post(receiver.url)).status == meaning
    assert len(receiver.requests) == 1


async def test_retry_after_may_be_a_date_and_is_bounded(receiver):
    receiver.trouble(Answer(503, headers={"Retry-After": formatdate(time.time() + 600, usegmt=True)}))
    receiver.trouble(Answer(503, headers={"Retry-After": "9" * 400}))
    assert (await post(receiver.url)).retry_after == pytest.approx(600, abs=60)
    assert (await post(receiver.url)).retry_after == 86400


async def test_the_url_goes_out_as_given_with_its_login(receiver):
    await post(receiver.url.replace("//", "//bob:p%40ss@") + "/a%2Fb?sig=x%2By%3D&z=%7E")
    assert receiver.received[0].target == "/a%2Fb?sig=x%2By%3D&z=%7E"
    assert receiver.received[0].headers["authorization"] == "Basic Ym9iOnBAc3M="


async def test_the_connection_is_kept_and_cookies_are_not(receiver):
    receiver.accepted = Answer(body="ok", headers={"Set-Cookie": "session=1"})
    await post(receiver.url.replace("127.0.0.1", "localhost"), times=3)
    assert receiver.connections == 1
    assert "cookie" not in receiver.received[-1].headers


async def test_an_endless_reply_is_not_read_to_its_end(receiver):
    receiver.accepted = Answer(body=b"x" * 100_000, headers={"Content-Length": str(10**12)})
    assert (await post(receiver.url, times=2)).status == "sent"


async def test_a_reply_whose_body_never_comes_still_counts(receiver, monkeypatch):
    monkeypatch.setattr(pool, "SLOWEST_REPLY", 0.01)
    receiver.accepted = Answer(headers={"Content-Length": "2"})
    assert (await post(receiver.url)).status == "sent"


async def test_certificates_are_verified():
    with HttpRecorder(tls=True) as receiver:
        assert "certificate is not trusted" in (await post(receiver.url)).detail
        assert receiver.requests == []
        assert (await post(receiver.url, ca_file=ca_file())).status == "sent"


async def test_a_check_connects_and_requests_nothing():
    with HttpRecorder(tls=True) as receiver:
        table = {"type": "webhook", "url": receiver.url + "/credential"}
        async with opened(table) as untrusting, opened(table | {"ca_file": ca_file()}) as trusting:
            assert "ca_file" in await untrusting.check()
            assert await trusting.check() is None
    assert receiver.requests == []
