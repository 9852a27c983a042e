"""The request that a peer's task makes: signed, and of the same shape and size as Tactful's."""

import hmac
import os
import time
from base64 import b64decode, b64encode
from datetime import UTC, datetime
from functools import cache

import msgspec

from benchmarks.workload import SECRET

KEY = b64decode(SECRET.removeprefix("whsec_"))


def request_for(event: dict) -> tuple[dict[str, str], bytes]:
    id, now, seconds = f"msg_{os.urandom(8).hex()}", datetime.now(UTC), str(int(time.time()))
    text = {"title": event["title"], "body": event["body"], "link": event["link"]}
    item = {"id": str(event["data"]["number"]), "topic": event["topic"], "key": None, "thread": None, **text}
    item |= {"severity": "info", "actor": None, "data": event["data"], "created_at": now}
    data = {"id": id, "recipient": event["to"], "channel": "webhook", **text, "count": 1, "items": [item]}
    body = msgspec.json.encode({"type": "tactful.message", "timestamp": now, "data": data})
    signature = b64encode(hmac.digest(KEY, f"{id}.{seconds}.".encode() + body, "sha256")).decode()
    headers = {"webhook-id": id, "webhook-timestamp": seconds, "webhook-signature": f"v1,{signature}"}
    return {"Content-Type": "application/json", **headers}, body


def post(url: str, event: dict) -> None:
    """For tasks that block. A bare urllib3 pool is quicker than requests."""
    headers, body = request_for(event)
    if (status := _pool(url).urlopen("POST", "/", body, headers, retries=False).status) != 200:
        raise RuntimeError(f"the receiver answered {status}")


@cache
def _pool(url: str):
    import urllib3

    return urllib3.connection_from_url(url)
