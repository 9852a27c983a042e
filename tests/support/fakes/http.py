"""An HTTP server that records requests, and the base of providers' fakes."""

import asyncio
import json
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

import httptools

from tests.support.fakes.base import Fake, Violation
from tests.support.fakes.certificates import server_tls


@dataclass
class Request:
    method: str
    target: str  # the path and the query, as sent
    headers: dict[str, str]  # names in lower case
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2]))

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))


@dataclass
class Answer:
    status: int = 200
    body: object = b""  # bytes, text, or a value to send as JSON
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def content(self):
        if isinstance(self.body, bytes):
            return self.body
        return (self.body if isinstance(self.body, str) else json.dumps(self.body)).encode()


class HttpRecorder(Fake):
    """`received` has the accepted requests, and `requests` has all. `trouble` also takes an `Answer`."""

    accepted = Answer()

    def __init__(self, tls=False, names=()):
        super().__init__()
        self.tls = tls
        self.names = names  # in the certificate, in place of loopback's
        self.requests = []

    @property
    def url(self):
        return f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}"

    def side_answer(self, request):
        """The answer to a request that is no send, such as a login."""
        return

    def read(self, request):
        """What to record for a send. Raises `Violation`."""
        return request

    def refusal(self, kind):
        status = {"temporary": 503, "permanent": 400, "gone": 410, "throttled": 429}[kind]
        return Answer(status, headers={"Retry-After": "90"} if kind == "throttled" else {})

    def answer(self, request):
        """An `Answer`, "silent" or "dropped"."""
        self.requests.append(request)
        try:
            if answer := self.side_answer(request):
                return answer
            entry = self.read(request)
        except Exception as error:
            self.violations.append(str(error) if isinstance(error, Violation) else repr(error))
            return Answer(400, self.violations[-1])
        trouble = self.next_trouble()
        if trouble is None:
            self.record(entry)
            return self.accepted
        return trouble if trouble in ("silent", "dropped") or isinstance(trouble, Answer) else self.refusal(trouble)

    def new_connection(self):
        return _Connection(self)

    def listening_tls(self):
        return server_tls(*self.names) if self.tls else None


class _Connection(asyncio.Protocol):
    transport = None

    def __init__(self, server):
        self.server = server
        self.parser = httptools.HttpRequestParser(self)

    def connection_made(self, transport):
        self.transport = transport

    def connection_lost(self, error):
        self.transport = None

    def data_received(self, data):
        self.parser.feed_data(data)

    def on_message_begin(self):
        self.target, self.headers, self.chunks = b"", {}, []

    def on_url(self, part):
        self.target += part

    def on_header(self, name, value):
        self.headers[name.decode().lower()] = value.decode()

    def on_body(self, chunk):
        self.chunks.append(chunk)

    def on_message_complete(self):
        method = self.parser.get_method().decode()
        answer = self.server.answer(Request(method, self.target.decode(), self.headers, b"".join(self.chunks)))
        if answer == "dropped":
            self.transport.abort()
        elif answer != "silent":
            headers = {"Content-Length": len(answer.content)} | answer.headers
            lines = [f"HTTP/1.1 {answer.status} -", *(f"{name}: {value}" for name, value in headers.items())]
            self.transport.write("\r\n".join([*lines, "", ""]).encode() + answer.content)
