"""An HTTP proxy that records each CONNECT, and tunnels it to one fake whatever it names."""

import asyncio
from dataclasses import dataclass

from tests.support.fakes.base import Fake


@dataclass
class Tunnel:
    target: str
    head: str


class FakeProxy(Fake):
    def __init__(self, behind):
        super().__init__()
        self.behind = behind

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def new_connection(self):
        connection = asyncio.StreamReaderProtocol(asyncio.StreamReader(), self._tunnel)
        connection.transport = None
        return connection

    async def _tunnel(self, reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        if self.next_trouble():
            writer.write(b"HTTP/1.1 407 Who are you\r\nContent-Length: 0\r\n\r\n")
            writer.close()
            return
        self.record(Tunnel(head.split()[1], head))
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.behind.port)
        writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
        await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer), return_exceptions=True)


async def _copy(reader, writer):
    try:
        while data := await reader.read(65536):
            writer.write(data)
    finally:
        writer.close()
