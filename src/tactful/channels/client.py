"""The HTTP client, with the address guard. It follows no redirect, keeps no cookie and reads little."""

import asyncio
import socket
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

import aiohttp
from aiohttp.abc import ResolveResult
from yarl import URL

from tactful.channels.outcomes import Undelivered, network_trouble
from tactful.channels.reply import LONGEST_REPLY, SLOWEST_REPLY, Reply
from tactful.channels.tls import tls_context
from tactful.config.channels.urls import HttpSettings, check_public, is_public, origin
from tactful.model.message import Outcome


class PublicResolver(aiohttp.ThreadedResolver):
    """The connection goes to the very addresses checked here, so a name cannot change in between."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        if not all(is_public(each["host"]) for each in found):
            raise _refusal(f"{host} resolves to a private address, which needs allow_private = true")
        return found


class Client:
    def __init__(self, settings: HttpSettings) -> None:
        self._ca_file = settings.ca_file
        self._trusts_every_url = settings.trusts_every_url()
        self._own_paths = {url.partition("?")[0] for url in settings.own_urls()}
        # By whether it is guarded: a trusted URL's connections and DNS answers never serve another.
        self._sessions: dict[bool, aiohttp.ClientSession] = {}

    async def request(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None = None) -> Reply:
        """Raises `Undelivered` if there is no reply."""
        guarded = not (self._trusts_every_url or url.partition("?")[0] in self._own_paths)
        session = self._sessions.get(guarded) or self._open(guarded)
        target = _target(url, guarded)
        try:
            response = await session.request(method, target, headers=headers, data=body, allow_redirects=False)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            if isinstance(error, ValueError) and not isinstance(error, OSError):  # a bad certificate is both
                raise _refusal("the URL cannot be requested") from None
            raise Undelivered(Outcome("retry", f"{origin(url)}: {network_trouble(error)}")) from None
        try:
            return Reply(response.status, response.headers, await _read_some(response.content))
        finally:
            response.release()

    async def close(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()

    def _open(self, guarded: bool) -> aiohttp.ClientSession:
        resolver = PublicResolver() if guarded else aiohttp.ThreadedResolver()
        session = self._sessions[guarded] = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, resolver=resolver, ssl=tls_context(self._ca_file)),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),  # the caller keeps the deadline
            auto_decompress=False,
            headers={"User-Agent": "Tactful", "Accept-Encoding": "identity"},
        )
        return session


@lru_cache(maxsize=4096)
def _target(url: str, guarded: bool) -> URL:
    try:
        target = URL(url, encoded=url.isascii())  # as given: a signed query must not be quoted anew
        host = target.raw_host or ""
    except ValueError:
        raise _refusal("the URL cannot be requested") from None
    if guarded:
        try:
            check_public(target.scheme.lower(), host.lower())  # an IP address never meets the resolver
        except ValueError as error:
            raise _refusal(f"the address {error}") from None
    return target


async def _read_some(content: aiohttp.StreamReader) -> bytes:
    body = b""
    with suppress(aiohttp.ClientError, OSError):  # the status has come, and it is what counts
        if content.is_eof():
            return content.read_nowait(LONGEST_REPLY)
        async with asyncio.timeout(SLOWEST_REPLY):
            while not content.at_eof() and len(body) < LONGEST_REPLY:
                body += await content.read(LONGEST_REPLY - len(body))
    return body


def _refusal(detail: str) -> Undelivered:
    return Undelivered(Outcome("failed", detail))
