"""Webhook receivers that write every arrival into the ledger, and misbehave on request."""

import asyncio
from collections.abc import Callable
from typing import Self

import httptools
import msgspec

from benchmarks.faults.ledger import Arrival, Ledger

COUNT = 4
_LATENCY = 0.01  # so that something is in flight whenever a fault happens
_OK = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"


class _Body(msgspec.Struct):
    data: Arrival


_decode = msgspec.json.Decoder(_Body).decode


class Request:
    """Each public method is one way to treat it."""

    def __init__(self, transport: asyncio.Transport, receiver: int, arrival: Arrival, ledger: Ledger) -> None:
        self.receiver, self.arrival = receiver, arrival
        self._transport, self._ledger = transport, ledger

    @property
    def client_port(self) -> int:
        return self._transport.get_extra_info("peername")[1]

    def accept(self, after: float = _LATENCY) -> None:
        self.keep()
        asyncio.get_running_loop().call_later(after, self.answer)

    def keep(self) -> None:
        """It has arrived, but gets no answer yet."""
        self._ledger.arrived(self.arrival)

    def answer(self, reply: bytes = _OK) -> None:
        if not self._transport.is_closing():
            self._transport.write(reply)

    def drop(self) -> None:
        self._transport.abort()

    def hang(self) -> None:
        """The sender cannot know that it arrived, and so may repeat it."""
        self.keep()
        self._ledger.caught_in_flight.add((self.arrival.id, f"arrival {self._ledger.arrivals[self.arrival.id]}"))

    def reset(self) -> None:
        self.hang()
        self.drop()

    def trickle_head(self) -> None:
        self.hang()
        self._trickle(b"HTTP/1.1 200 OK\r\nX-Slow: ")

    def trickle_body(self) -> None:
        self.keep()
        self._trickle(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")

    def redirect(self) -> None:
        self.answer(b"HTTP/1.1 301 Moved Permanently\r\nContent-Length: 0\r\n\r\n")

    def refuse_401(self) -> None:
        self.answer(b"HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n")

    def refuse_429(self) -> None:
        self.answer(b"HTTP/1.1 429 Too Many Requests\r\nRetry-After: 1\r\nContent-Length: 0\r\n\r\n")

    def refuse_500(self, close: bool = False) -> None:
        self.answer(b"HTTP/1.1 500 Internal Server Error\r\nContent-Length: 0\r\n\r\n")
        if close:  # so that no later answer to this request is sent
            self._transport.close()

    def _trickle(self, start: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(start)
            asyncio.get_running_loop().call_later(0.2, self._trickle, b"x")


_BY_PATH = {b"/moved": Request.redirect, b"/broken": Request.refuse_500}


class Receivers:
    """The servers. `treat` gets every request, but for those to the two paths that always fail."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.treat: Callable[[Request], None] = Request.accept

    async def __aenter__(self) -> Self:
        listen = asyncio.get_running_loop().create_server
        self._servers = [
            await listen(lambda number=number: _Connection(self, number), "127.0.0.1", 0, backlog=4096)
            for number in range(COUNT)
        ]
        self.urls = [f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/" for server in self._servers]
        return self

    async def __aexit__(self, *exception: object) -> None:
        for server in self._servers:
            server.close()


class _Connection(asyncio.Protocol):
    def __init__(self, receivers: Receivers, number: int) -> None:
        self._receivers, self._number = receivers, number
        self._parser = httptools.HttpRequestParser(self)
        self._body = b""

    def connection_made(self, transport: asyncio.Transport) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_url(self, path: bytes) -> None:
        self._path = path

    def on_body(self, body: bytes) -> None:
        self._body += body

    def on_message_complete(self) -> None:
        arrival, self._body = _decode(self._body).data, b""
        treat = _BY_PATH.get(self._path, self._receivers.treat)
        treat(Request(self._transport, self._number, arrival, self._receivers.ledger))
