"""A push service and the browser behind it. It decrypts with the `http_ece` package."""

import json
import os
import re
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode

import http_ece
import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.support.fakes.base import Delivery, require
from tests.support.fakes.http import Answer, HttpRecorder

_DEVICE = "capability-of-this-device"


class FakePushService(HttpRecorder):
    accepted = Answer(201)
    secrets = (_DEVICE,)

    def __init__(self):
        super().__init__()
        self.vapid_keys = set()
        self._key, self._auth = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)

    def table(self):
        return {"type": "webpush", "subject": "mailto:ops@acme.example", "allow_private": True}

    def subscription(self, device=_DEVICE):
        point = self._key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        keys = {"p256dh": _encode(point), "auth": _encode(self._auth)}
        return {"endpoint": f"{self.url}/push/{device}", "expirationTime": None, "keys": keys}

    @property
    def address(self):
        return self.subscription()

    def read(self, request):
        headers = request.headers
        require(headers["ttl"].isdigit() and headers["ttl"] != "0", "TTL")
        require(headers["content-encoding"] == "aes128gcm", "Content-Encoding")
        require(headers.get("urgency", "normal") in ("very-low", "low", "normal", "high"), "Urgency")
        require(re.fullmatch("[A-Za-z0-9_-]{1,32}", headers.get("topic", "-")), "Topic")
        require(len(request.body) <= 4096, "413: the payload is too large")
        vapid_key = self._verify(headers["authorization"])
        require(request.body[21:86] != vapid_key, "the VAPID key must not encrypt")
        payload = json.loads(http_ece.decrypt(request.body, private_key=self._key, auth_secret=self._auth))
        shown = payload["notification"]
        require(payload["web_push"] == 8030 and shown["navigate"], "the declarative shape")
        require(all(each.keys() >= {"action", "title", "navigate"} for each in shown.get("actions", [])), "an action")
        return Delivery(request.path.removeprefix("/push/"), shown["title"], shown["body"], shown["tag"], payload)

    def _verify(self, authorization):
        token, key = re.fullmatch(r"vapid t=(\S+), ?k=([\w-]+)", authorization).groups()
        point = urlsafe_b64decode(key + "==")
        public = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)
        claims = jwt.decode(token, jwt.Key.load(public, "ES256"), ["ES256"], audience=self.url)
        require(isinstance(claims["exp"], int) and claims["exp"] <= time.time() + 86400, "exp")
        require(claims["sub"].startswith(("mailto:", "https:")), "sub")
        self.vapid_keys.add(key)
        return point

    def refusal(self, kind):
        answer = Answer(403) if kind == "permanent" else super().refusal(kind)
        return Answer(answer.status, {"message": f"not for {_DEVICE}"}, answer.headers)


def _encode(raw):
    return urlsafe_b64encode(raw).rstrip(b"=").decode()
