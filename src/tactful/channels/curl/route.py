"""How a server is reached: directly or through a proxy, and for a recipient's URL only at public addresses."""

import asyncio
import math
import re
import socket
import time
from base64 import b64encode
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urlsplit

import pycurl

from tactful.channels.curl.authorities import Authorities
from tactful.channels.outcomes import Undelivered, network_trouble
from tactful.channels.threads import Threads
from tactful.config.channels.urls import HttpSettings, check_public, is_public
from tactful.model.message import Outcome

_MOST_ROUTES = 4096
_MOST_LOOKUPS = 32
_LOOKUP_LIFE = 30.0  # seconds; libcurl keeps the addresses that it is given for 60
_HOST = re.compile(r"[a-z0-9._-]+|\[[0-9a-f:.]+(%25[\w.-]+)?\]")


class Route(NamedTuple):
    """The way to one server."""

    origin: str  # in ASCII, and without the login
    login: str | None  # an Authorization header, if the URL had a login
    options: dict[int, object]  # for libcurl
    expires_at: float = math.inf  # by the monotonic clock


class Routes:
    """Finds and remembers routes. A server is named by the part of a URL before its path."""

    def __init__(self, settings: HttpSettings, guarded: bool) -> None:
        self._settings = settings
        self._guarded = guarded
        self._known: dict[str, Route] = {}
        self._finding: dict[str, asyncio.Task[Route]] = {}
        self._authorities: Authorities | None = None
        self._threads = Threads(_MOST_LOOKUPS)

    def known(self, server: str) -> Route | None:
        route = self._known.get(server)
        return route if route is not None and time.monotonic() < route.expires_at else None

    async def find(self, server: str) -> Route:
        """Raises `Undelivered`. Sends that start together share one lookup."""
        if server not in self._finding:
            self._finding[server] = asyncio.create_task(self._find(server))
            self._finding[server].add_done_callback(partial(self._remember, server))
        return await asyncio.shield(self._finding[server])

    def close(self) -> None:
        for task in self._finding.values():
            task.cancel()
        self._threads.close()

    def _remember(self, server: str, task: asyncio.Task[Route]) -> None:
        del self._finding[server]
        if not task.cancelled() and task.exception() is None:
            if len(self._known) >= _MOST_ROUTES:  # recipients choose the servers
                self._known.clear()
            self._known[server] = task.result()

    async def _find(self, server: str) -> Route:
        scheme, host, port, login = _parse(server)
        origin = f"{scheme}://{host}:{port}".removesuffix(":443" if scheme == "https" else ":80")
        proxy, exempt = self._proxy(scheme)
        options: dict[int, object] = {pycurl.PROXY: proxy.encode(), pycurl.NOPROXY: exempt.encode()}
        if scheme == "https" or proxy.startswith("https:"):
            self._authorities = self._authorities or Authorities(self._settings.ca_file)
            if path := self._authorities.path:
                options |= {pycurl.CAINFO: path, pycurl.PROXY_CAINFO: path, pycurl.CAPATH: None}
        if not self._guarded:
            return Route(origin, login, options)
        addresses = await self._public_addresses(scheme, host.strip("[]"), port)
        if proxy:
            # The proxy is given the checked address, since its own lookup could get another answer.
            options[pycurl.CONNECT_TO] = [f"::{min(addresses, key=lambda each: ':' in each)}:"]
        else:
            options[pycurl.RESOLVE] = [f"+{host}:{port}:{','.join(addresses)}"]
            options[pycurl.OPENSOCKETFUNCTION] = _open_public_socket
        return Route(origin, login, options, time.monotonic() + _LOOKUP_LIFE)

    def _proxy(self, scheme: str) -> tuple[str, str]:
        """The proxy's URL, which is empty for none, and the hosts that go around it."""
        if self._settings.proxy is not None:
            return self._settings.proxy.get_secret_value(), ""
        # libcurl would read the variables itself, but ignores HTTP_PROXY, and the guard has to know.
        from urllib.request import getproxies_environment

        variables = getproxies_environment()
        return variables.get(scheme) or variables.get("all", ""), variables.get("no", "")

    async def _public_addresses(self, scheme: str, host: str, port: int) -> list[str]:
        try:
            check_public(scheme, host)
            found = await self._threads.run(partial(socket.getaddrinfo, host, port, type=socket.SOCK_STREAM))
        except UnicodeError:
            raise unusable_url() from None
        except ValueError as error:
            raise Undelivered(Outcome("failed", f"the address {error}")) from None
        except OSError as error:
            raise Undelivered(Outcome("retry", f"{scheme}://{host}: {network_trouble(error)}")) from None
        addresses = [str(each[4][0]) for each in found]
        if not all(map(is_public, addresses)):
            detail = f"{host} resolves to a private address, which needs allow_private = true"
            raise Undelivered(Outcome("failed", detail))
        return [f"[{each}]" if ":" in each else each for each in addresses]


def unusable_url() -> Undelivered:
    return Undelivered(Outcome("failed", "the URL cannot be requested"))


def _parse(server: str) -> tuple[str, str, int, str | None]:
    """Scheme, host, port and login. libcurl gets a URL made of these, so it cannot read another host into it."""
    try:
        parts = urlsplit(server)
        usual_port = {"http": 80, "https": 443}[parts.scheme]
        host, port = parts.hostname or "", parts.port or usual_port
        if not host.isascii():
            import idna

            host = idna.encode(host, uts46=True).decode()
    except (ValueError, KeyError):
        raise unusable_url() from None
    if not _HOST.fullmatch(host := f"[{host}]" if ":" in host else host):
        raise unusable_url()
    login = None
    if parts.username or parts.password:
        login = "Basic " + b64encode(unquote_to_bytes(f"{parts.username}:{parts.password or ''}")).decode()
    return parts.scheme, host, port, login


def _open_public_socket(_purpose: int, peer: tuple[int, int, int, tuple[str, int]]) -> socket.socket | int:
    """Checks the very address of each connection, in case libcurl has looked the name up itself."""
    family, kind, protocol, address = peer
    try:
        return socket.socket(family, kind, protocol) if is_public(address[0]) else pycurl.SOCKET_BAD
    except OSError:  # such as IPv6 on a machine without it
        return pycurl.SOCKET_BAD
