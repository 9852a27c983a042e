"""The HTTP client of every channel. It follows no redirect, keeps no cookie and reads little."""

import asyncio
import os
import re
import string
import time
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import quote

import pycurl

from tactful.channels.curl.handle import Failure, Handle, Request
from tactful.channels.curl.pool import Pool
from tactful.channels.curl.route import Route, Routes, unusable_url
from tactful.channels.outcomes import Undelivered
from tactful.channels.reply import Reply
from tactful.config.channels.urls import HttpSettings, origin
from tactful.model.message import Outcome

_SERVER_AND_PATH = re.compile(r"([^/?#]*//[^/?#]*)([^#]*)")
_STEADY_SUCCESSES = 32


class Client:
    """Makes one channel's requests, each within the channel's `timeout`.

    Reading a reply's headers costs a call into Python per line. Without `needs_headers`, they are left unread while
    all goes well, and the refusal that ends such a run has only its `Retry-After`.
    """

    def __init__(self, settings: HttpSettings, needs_headers: bool = True) -> None:
        self._settings = settings
        self._needs_headers = needs_headers
        self._successes = 0
        self._trusts_every_url = settings.trusts_every_url()
        self._own_paths = {url.partition("?")[0] for url in settings.own_urls()}
        self._start_afresh()

    def _start_afresh(self) -> None:
        """A forked child does this too, since it has none of its parent's threads and must spare its connections."""
        self._process = os.getpid()
        # Both are by whether the address guard applies: a trusted URL's connections never serve another.
        self._routes = {guarded: Routes(self._settings, guarded) for guarded in (False, True)}
        self._pools: dict[bool, Pool] = {}
        self._retired: list[Pool] = []

    def trusts(self, url: str) -> bool:
        """Whether the configuration exempts this URL from the address guard."""
        return self._trusts_every_url or url.partition("?")[0] in self._own_paths

    async def request(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None = None) -> Reply:
        """Raises `Undelivered` if there is no reply."""
        if self._process != os.getpid():
            self._start_afresh()
        guarded = not self.trusts(url)
        server, path = _split(url)
        routes = self._routes[guarded]
        if (route := routes.known(server)) is not None:
            return await self._exchange(guarded, route, method, path, headers, body)
        try:
            # Looking up a recipient's host is the one step that libcurl does not time.
            async with asyncio.timeout(self._settings.timeout if guarded else None):
                return await self._exchange(guarded, await routes.find(server), method, path, headers, body)
        except TimeoutError:
            raise self._undelivered(origin(url), Failure("it did not answer in time")) from None

    async def connect(self, url: str) -> None:
        """Connects to a URL from the configuration, and requests nothing. Raises `Undelivered`."""
        route = await self._routes[False].find(_split(url)[0])
        handle, unused = Handle(self._settings.timeout), asyncio.get_running_loop().create_future()
        handle.prepare(Request("GET", route.origin.encode(), [], None, route, False, unused))
        handle.setopt(pycurl.CONNECT_ONLY, 1)
        if failure := await asyncio.to_thread(handle.run_once):
            raise self._undelivered(route.origin, failure)

    async def close(self) -> None:
        pools = [*self._pools.values(), *self._retired]
        self._pools, self._retired = {}, []
        for routes in self._routes.values():
            routes.close()
        await asyncio.gather(*(pool.close() for pool in pools))

    async def _exchange(
        self, guarded: bool, route: Route, method: str, path: str, headers: Mapping[str, str], body: bytes | None
    ) -> Reply:
        pool = self._pools.get(guarded)
        if pool is None or not pool.is_alive():
            pool = self._pools[guarded] = Pool(self._settings.concurrency, self._settings.timeout)
        reads_headers = self._needs_headers or self._successes < _STEADY_SUCCESSES
        target, lines = (route.origin + path).encode(), _header_lines(headers, route)
        request = Request(method, target, lines, body, route, reads_headers, pool.loop.create_future())
        pool.submit(request)
        started = time.monotonic()
        try:
            result = await request.result
        except asyncio.CancelledError:
            pool.cancel(request)
            if time.monotonic() - started > self._settings.timeout / 2:  # the caller's own timeout came first
                self._retire(guarded, pool)
            raise
        if isinstance(result, Reply):
            self._successes = self._successes + 1 if result.status < 300 else 0
            return result
        if result.suspects_connection:
            self._retire(guarded, pool)
        raise self._undelivered(route.origin, result)

    def _retire(self, guarded: bool, pool: Pool) -> None:
        """Later requests get new connections. libcurl would keep a silent HTTP/2 connection for ever."""
        if self._pools.get(guarded) is pool:
            self._pools.pop(guarded).retire()
            self._retired = [each for each in [*self._retired, pool] if each.is_alive()]

    def _undelivered(self, server: str, failure: Failure) -> Undelivered:
        is_down = not failure.was_sent and self._settings.has_one_provider()
        return Undelivered(Outcome("retry", f"{server}: {failure.words}", concerns="provider" if is_down else None))


@lru_cache(maxsize=16)  # most channels post to one URL
def _split(url: str) -> tuple[str, str]:
    """The server, and the path with its query. What is ASCII stays as given, since a query may be signed."""
    if (found := _SERVER_AND_PATH.match(url)) is None or " " in url or not url.isprintable():
        raise unusable_url()
    server, path = found.groups()
    return server, path if path.isascii() else quote(path, string.punctuation)


def _header_lines(headers: Mapping[str, str], route: Route) -> list[bytes]:
    if route.login is not None:
        headers = {"Authorization": route.login, **headers}
    lines = "\n".join(map(": ".join, headers.items())).encode().splitlines()
    if len(lines) != len(headers):  # libcurl would send the rest of the value as a header of its own
        raise Undelivered(Outcome("failed", "a header of the request has a line break"))
    lines.append(b"Expect:")  # or libcurl would ask before it sends a large body, and wait a second for the answer
    return lines
