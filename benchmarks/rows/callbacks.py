"""Providers' signed callbacks to `tactful serve`, about emails that it has sent."""

import asyncio
import hmac
import json
import re
import time
from base64 import b64encode
from collections.abc import Iterator
from functools import partial

import uvloop
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from benchmarks.contenders.webhook import KEY
from benchmarks.options import Options
from benchmarks.results import Figure
from benchmarks.rows.server import CONNECTIONS
from benchmarks.support.installation import Installation, installed
from benchmarks.support.processes import Failed
from benchmarks.support.receiver import Receiver
from benchmarks.workload import SECRET, SENDER, chunks, event, mailbox, person

BATCH = 100
SIGNING_KEY = ec.generate_private_key(ec.SECP256R1())
_PUBLIC_KEY = SIGNING_KEY.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
SECRETS = {"sendgrid": b64encode(_PUBLIC_KEY).decode(), "resend": SECRET}

Sent = dict[str, str]  # each message's address, by its id


def callbacks(options: Options) -> Iterator[Figure]:
    """One event in twenty is a bounce, which also suppresses its address."""
    count = options.scaled(10_000, least=BATCH)
    forms = {"sendgrid": (f"in SendGrid's batches of {BATCH}", _sendgrid), "resend": ("one at a time", _resend)}
    for store in options.stores:
        for provider, (form, requests_for) in forms.items():
            with installed(store, tables=partial(_tables, provider)) as site:
                requests = requests_for(_send(site, count))
                with site.server() as server:
                    seconds = uvloop.run(_post_all(server.port, iter(list(requests))))
                statuses = [[each.status for each in message.delivery] for message in site.all_messages()]
            if (noted := statuses.count(["delivered"]) + statuses.count(["bounced"])) != count:
                raise Failed(f"{count:,} events were taken, and {noted:,} messages show theirs")
            yield Figure(f"Callback events, {form}", store, count / seconds, "/s", at_least=3_000)


def _tables(provider: str, receiver: Receiver) -> dict[str, object]:
    keys = {"url": f"http://127.0.0.1:{receiver.http_port}", "api_key": "benchmark", "sender": SENDER}
    email = {"type": provider, "feedback_secret": SECRETS[provider], "concurrency": 256, **keys}
    return {"channels": {"email": email}, "topics": {"*": {"batch": 0}}}


def _send(site: Installation, count: int) -> Sent:
    with site.worker():
        for some in chunks(range(count)):
            site.app.notify_many(event(n) | {"addresses": {"email": mailbox(person(n))}} for n in some)
        site.receiver.wait(range(count))
    return {message.id: mailbox(message.recipient) for message in site.all_messages()}


def _sendgrid(sent: Sent) -> Iterator[bytes]:
    events = [
        {"event": "delivered" if number % 20 else "bounce", "email": address, "sg_event_id": id, "tactful_message": id}
        for number, (id, address) in enumerate(sent.items())
    ]
    for some in chunks(events, BATCH):
        body, now = json.dumps(some).encode(), str(int(time.time()))
        signature = b64encode(SIGNING_KEY.sign(now.encode() + body, ec.ECDSA(SHA256()))).decode()
        prefix = "X-Twilio-Email-Event-Webhook"
        yield _request({f"{prefix}-Timestamp": now, f"{prefix}-Signature": signature}, body)


def _resend(sent: Sent) -> Iterator[bytes]:
    for number, (id, address) in enumerate(sent.items()):
        data = {"to": [address], "tags": {"tactful_message": id}}
        body = json.dumps({"type": "email.delivered" if number % 20 else "email.bounced", "data": data}).encode()
        now = str(int(time.time()))
        signature = b64encode(hmac.digest(KEY, f"{id}.{now}.".encode() + body, "sha256")).decode()
        yield _request({"svix-id": id, "svix-timestamp": now, "svix-signature": f"v1,{signature}"}, body)


def _request(headers: dict[str, str], body: bytes) -> bytes:
    headers = {"Host": "localhost", "Content-Type": "application/json", "Content-Length": len(body), **headers}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"POST /feedback/email HTTP/1.1\r\n{lines}\r\n".encode() + body


async def _post_all(port: int, requests: Iterator[bytes]) -> float:
    """On bare streams, since a full client would take much of the server's CPU time."""

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for request in requests:
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            length = re.search(rb"(?i)content-length: *(\d+)", head)
            body = await reader.readexactly(int(length[1]) if length else 0)
            if not head.startswith(b"HTTP/1.1 2"):
                raise Failed(f"a callback was answered {head[9:12].decode()}: {body[:200].decode()}")
        writer.close()

    start = time.monotonic()
    await asyncio.gather(*(client() for _ in range(CONNECTIONS)))
    return time.monotonic() - start
