"""An ntfy server with its default limits."""

import re
from email.header import decode_header, make_header

from tests.support.fakes.base import Delivery, require
from tests.support.fakes.http import Answer, HttpRecorder

_NAME = re.compile("[A-Za-z0-9_-]{1,64}")


class FakeNtfy(HttpRecorder):
    address = "unguessable-topic"

    def __init__(self, token="tk_0123456789abcdefghijklmnopqrs"):
        super().__init__()
        self.token = token
        self.secrets = (token, self.address)

    def table(self):
        return {"type": "ntfy", "url": self.url} | ({"token": self.token} if self.token else {})

    def side_answer(self, request):
        if self.token and request.headers.get("authorization") != f"Bearer {self.token}":
            return _error(40101, "unauthorized")
        return Answer(body={"role": "user"}) if request.path == "/v1/account" else None

    def read(self, request):
        require((request.method, request.path) == ("POST", "/"), "JSON is published at the root")
        require(len(request.body) <= 8192, "41303: the JSON is too large")
        sent = request.json
        title = sent.get("title", "")
        title = str(make_header(decode_header(title))) if "=?" in title else title
        require(_NAME.fullmatch(sent["topic"]), "40009: the topic")
        require(_NAME.fullmatch(sent["sequence_id"]), "40049: the sequence id")
        require(sent["priority"] in range(1, 6), "40007: the priority")
        require(len(title.encode()) <= 1024, "40057: the title is too long")
        require(len(sent["message"].encode()) < 4096, "40014: the message would become an attachment")
        return Delivery(sent["topic"], title, sent["message"].strip() or "triggered", sent["sequence_id"], sent)

    def refusal(self, kind):
        code = {"temporary": 50001, "permanent": 40301, "throttled": 42908}[kind]
        return _error(code, f"not now for {self.address} with {self.token}")


def _error(code, words):
    return Answer(code // 100, {"code": code, "http": code // 100, "error": words})
