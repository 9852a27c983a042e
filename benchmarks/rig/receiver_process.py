"""Servers that note when each person's message first arrives, and do as little else as they can.

It prints its ports. Each line of input is a range of people, and is answered when all of theirs have arrived.
"""

import asyncio
import json
import re
import sys
import time

import uvloop

PERSON = re.compile(rb"person-(\d{7})")
LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)
DELAY = float(sys.argv[1])
PATIENCE = 30.0  # without any arrival


class Count:
    def __init__(self) -> None:
        self.arrivals: dict[int, float] = {}
        self.missing: set[int] = set()
        self.complete = asyncio.Event()
        self.messages = self.bytes = 0

    def note(self, person: int, size: int) -> None:
        self.messages += 1
        self.bytes += size
        self.arrivals.setdefault(person, time.monotonic())
        self.missing.discard(person)
        if not self.missing:
            self.complete.set()

    async def wait(self, people: range) -> dict[str, float]:
        self.missing, seen = set(people).difference(self.arrivals), -1
        self.complete.clear()
        while self.missing and seen != len(self.arrivals):
            seen = len(self.arrivals)
            await asyncio.wait([asyncio.create_task(self.complete.wait())], timeout=PATIENCE)
        return {
            "missing": len(self.missing),
            "last": max(self.arrivals.get(person, 0) for person in people),
            "repeats": self.messages - len(self.arrivals),
            "size": self.bytes / max(1, self.messages),
        }


count = Count()


class Server(asyncio.Protocol):
    buffer = b""

    def connection_made(self, transport) -> None:
        self.transport = transport

    def accept(self, person: int, size: int, reply: bytes) -> None:
        count.note(person, size)
        if DELAY:
            asyncio.get_running_loop().call_later(DELAY, self.reply_late, reply)
        else:
            self.transport.write(reply)

    def reply_late(self, reply: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(reply)


class Http(Server):
    def data_received(self, data: bytes) -> None:
        buffer = self.buffer + data
        while (head := buffer.find(b"\r\n\r\n")) >= 0:
            size = int(LENGTH.search(buffer, 0, head)[1])
            if len(buffer) < (end := head + 4 + size):
                break
            self.accept(int(PERSON.search(buffer, 0, end)[1]), size, b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
            buffer = buffer[end:]
        self.buffer = buffer


class Smtp(Server):
    REPLIES = {
        b"EHLO": b"250-localhost\r\n250-PIPELINING\r\n250 8BITMIME\r\n",
        b"DATA": b"354 Go on\r\n",
        b"QUIT": b"221 Bye\r\n",
    }
    in_data = False

    def connection_made(self, transport) -> None:
        super().connection_made(transport)
        transport.write(b"220 localhost\r\n")

    def data_received(self, data: bytes) -> None:
        self.buffer += data
        while (ending := b"\r\n.\r\n" if self.in_data else b"\r\n") in self.buffer:
            text, _, self.buffer = self.buffer.partition(ending)
            if self.in_data:
                self.in_data = False
                self.accept(self.person, len(text), b"250 Queued\r\n")
                continue
            verb = text[:4].upper()
            if verb == b"RCPT":
                self.person = int(PERSON.search(text)[1])
            self.in_data = verb == b"DATA"
            self.transport.write(self.REPLIES.get(verb, b"250 OK\r\n"))


async def main() -> None:
    loop = asyncio.get_running_loop()
    servers = [await loop.create_server(protocol, "127.0.0.1", 0, backlog=4096) for protocol in (Http, Smtp)]
    print(json.dumps([server.sockets[0].getsockname()[1] for server in servers]), flush=True)
    while line := await asyncio.to_thread(sys.stdin.readline):
        print(json.dumps(await count.wait(range(*json.loads(line)))), flush=True)


if __name__ == "__main__":
    uvloop.run(main())
