"""A TCP proxy on loopback that can lose bytes and cut connections."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, Self

Verdict = Literal["pass", "swallow", "cut", "pass and cut"]


def let_pass(chunk: bytes) -> Verdict:
    return "pass"


class Proxy:
    """Passes bytes both ways, as far as its `judge` allows."""

    def __init__(self, host: str, port: int) -> None:
        self._upstream = host, port
        self._writers: set[asyncio.StreamWriter] = set()
        self.judge: Callable[[bytes], Verdict] = let_pass  # asked about each chunk from a client
        self.interventions = 0

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._server.close()
        self.cut_all()

    def cut_all(self) -> None:
        for writer in list(self._writers):
            writer.transport.abort()

    async def _serve(self, client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        try:
            server, to_server = await asyncio.open_connection(*self._upstream)
        except OSError:
            to_client.transport.abort()
            return
        self._writers |= {to_client, to_server}
        with suppress(asyncio.CancelledError):
            await asyncio.gather(self._ask(client, to_server, to_client), self._answer(server, to_client))
        self._writers -= {to_client, to_server}

    async def _ask(
        self, client: asyncio.StreamReader, to_server: asyncio.StreamWriter, to_client: asyncio.StreamWriter
    ) -> None:
        with suppress(OSError):
            while (chunk := await client.read(2**16)) and not to_server.is_closing():
                verdict = self.judge(chunk)
                self.interventions += verdict != "pass"
                if verdict.startswith("pass"):
                    to_server.write(chunk)
                if verdict.endswith("cut"):
                    to_client.transport.abort()
                    break
                await to_server.drain()
        to_server.close()

    async def _answer(self, server: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while (chunk := await server.read(2**16)) and not to_client.is_closing():
                to_client.write(chunk)
                await to_client.drain()
        to_client.close()
