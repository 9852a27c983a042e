"""One request at a time on a libcurl handle, and what came of it."""

import os
from asyncio import Future
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import pycurl
from msgspec import Struct

from tactful.channels.curl.route import Route
from tactful.channels.reply import LONGEST_REPLY, Reply

IDLE_SECONDS = 600  # how long an unused connection is kept; Apple takes frequent reconnecting for an attack

_ALWAYS: dict[int, Any] = {
    pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
    pycurl.USERAGENT: "Tactful",
    pycurl.NOSIGNAL: 1,
    pycurl.PATH_AS_IS: 1,
    pycurl.PIPEWAIT: 1,  # requests that start together wait to learn whether one HTTP/2 connection serves all
    pycurl.TCP_KEEPALIVE: 1,
    pycurl.MAXAGE_CONN: IDLE_SECONDS,
}


class Failure(Struct):
    """Why a request got no reply. libcurl's own text may hold the URL, so `words` are ours."""

    words: str
    was_sent: bool = True
    # Whether a connection that had served before has fallen silent, as after a failover or behind a NAT.
    suspects_connection: bool = False


class Request(Struct):
    """A request on its way from the event loop to libcurl, and back."""

    method: str
    url: bytes
    headers: list[bytes]
    body: bytes | None
    route: Route
    reads_headers: bool
    result: "Future[Reply | Failure]"
    handle: "Handle | None" = None  # while it runs


class Handle(pycurl.Curl):
    """A libcurl handle that is used again and again, and is told only what differs from its last request."""

    request: Request

    def __init__(self, timeout: float) -> None:
        self._body = bytearray()
        self._header_lines: list[bytes] = []
        self._method = "POST"
        self._url = b""
        self._reads_headers = False
        self._route_options: dict[int, Any] = {}
        for option, value in _ALWAYS.items():
            self.setopt(option, value)
        self.setopt(pycurl.TIMEOUT_MS, min(max(1, int(timeout * 1000)), 2**31 - 1))
        self.setopt(pycurl.WRITEFUNCTION, self._keep)

    def prepare(self, request: Request) -> None:
        self.request = request
        if request.url != self._url:
            self._url = request.url
            self.setopt(pycurl.URL, request.url)
        if (options := request.route.options) is not self._route_options:
            self._take_route(options)
        if request.reads_headers != self._reads_headers:
            self._reads_headers = request.reads_headers
            self.setopt(pycurl.HEADERFUNCTION, self._header_lines.append if request.reads_headers else None)
        self.setopt(pycurl.HTTPHEADER, request.headers)
        if request.method == "GET":
            self.setopt(pycurl.HTTPGET, 1)
        else:
            self.setopt(pycurl.POSTFIELDS, request.body or b"")
        if request.method != self._method:
            self._method = request.method
            self.setopt(pycurl.CUSTOMREQUEST, request.method)

    def run_once(self) -> Failure | None:
        """Performs the prepared request by itself, and closes the handle. It blocks."""
        try:
            self.perform()
        except pycurl.error as error:
            return self.failure(*error.args)
        finally:
            self.close()
        return None

    def has_status(self) -> bool:
        return bool(self.getinfo(pycurl.RESPONSE_CODE) >= 200)

    def reply(self) -> Reply:
        status = self.getinfo(pycurl.RESPONSE_CODE)
        headers: Mapping[str, str] = {}
        if self._header_lines:
            headers = _Headers(self._header_lines.copy())
        elif status >= 300 and (seconds := self.getinfo(pycurl.RETRY_AFTER)):  # which libcurl caps at six hours
            headers = {"retry-after": str(seconds)}
        return Reply(status, headers, bytes(self._body))

    def failure(self, code: int, text: str) -> Failure:
        was_sent = self.getinfo(pycurl.SIZE_UPLOAD_T) > 0 or (
            self._method == "GET" and self.getinfo(pycurl.REQUEST_SIZE) > 0
        )
        is_stale = code == pycurl.E_OPERATION_TIMEDOUT and was_sent and self.getinfo(pycurl.NUM_CONNECTS) == 0
        return Failure(self._in_words(code, text), was_sent, is_stale)

    def clear(self) -> None:
        self._body.clear()
        self._header_lines.clear()
        if len(self.request.body or b"") > LONGEST_REPLY:  # an idle handle would hold on to an attachment
            self.setopt(pycurl.POSTFIELDS, b"")
        self.request.handle = None
        del self.request

    def _take_route(self, options: dict[int, Any]) -> None:
        if options != self._route_options or pycurl.RESOLVE in options:  # libcurl forgets addresses unless told anew
            for option in self._route_options.keys() - options.keys():
                self.unsetopt(option)
            for option, value in options.items():
                self.setopt(option, value)
        self._route_options = options

    def _keep(self, chunk: bytes) -> int | None:
        """Returning 0 makes libcurl end the request."""
        self._body += chunk[: LONGEST_REPLY - len(self._body)]
        return None if len(self._body) < LONGEST_REPLY else 0

    def _in_words(self, code: int, text: str) -> str:
        if (refusal := self.getinfo(pycurl.HTTP_CONNECTCODE)) >= 300:
            return f"the proxy answered HTTP {refusal}"
        match code:
            case pycurl.E_OPERATION_TIMEDOUT:
                return "it did not answer in time"
            case pycurl.E_COULDNT_RESOLVE_HOST:
                return "its name was not found"
            case pycurl.E_COULDNT_RESOLVE_PROXY:
                return "the proxy's name was not found"
            case pycurl.E_PEER_FAILED_VERIFICATION:
                return f"its certificate is not trusted ({text.rpartition(': ')[2]}); a private CA needs ca_file"
            case pycurl.E_SSL_CONNECT_ERROR:
                return f"TLS failed ({text.rpartition(':')[2].strip()}); is this the right port for it?"
            case pycurl.E_COULDNT_CONNECT:
                number = self.getinfo(pycurl.OS_ERRNO)
                cause = os.strerror(number).lower() if number else "no connection could be made"
                return f"{cause} at the proxy" if "proxy" in text else cause
        return f"the connection broke (libcurl error {code})"


class _Headers(Mapping[str, str]):
    """A reply's headers, by name in any letter case. They are parsed only if one is asked for."""

    def __init__(self, lines: list[bytes]) -> None:
        self._lines = lines

    @cached_property
    def _values(self) -> dict[str, str]:
        fields = (line.decode(errors="replace").partition(":") for line in self._lines)
        return {name.lower(): value.strip() for name, colon, value in fields if colon}

    def __getitem__(self, name: str) -> str:
        return self._values[name.lower()]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)
