"""An HTTP/2 client, for the one provider that speaks nothing else."""

import logging
from collections.abc import Mapping

from tactful.channels.client import Client
from tactful.channels.outcomes import Undelivered, network_trouble
from tactful.channels.reply import LONGEST_REPLY, Reply
from tactful.channels.tls import tls_context
from tactful.config.channels.urls import origin
from tactful.model.errors import MissingExtra
from tactful.model.message import Outcome

try:
    import h2  # noqa: F401 - httpx would miss it only at the first send
    import httpx
except ImportError:
    raise MissingExtra("The apns channel", "mobile") from None

logging.getLogger("hpack").setLevel(logging.INFO)  # below that it logs every header, the login included


class Http2Client(Client):
    """For URLs from the configuration only: it has no address guard."""

    # The bare transport has no cookies or redirects, and does not log each URL as httpx's client does.
    _transport: httpx.AsyncHTTPTransport | None = None

    async def request(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None = None) -> Reply:
        if self._transport is None:
            limits = httpx.Limits(keepalive_expiry=600)  # Apple takes frequent reconnecting for an attack
            tls = tls_context(self._ca_file)
            self._transport = httpx.AsyncHTTPTransport(verify=tls, http1=False, http2=True, limits=limits)
        try:
            request = httpx.Request(method, url, headers=headers, content=body)
            response = await self._transport.handle_async_request(request)
        except (httpx.TransportError, OSError) as error:
            raise Undelivered(Outcome("retry", f"{origin(url)}: {network_trouble(error)}")) from None
        return Reply(response.status_code, response.headers, await _read_some(response))

    async def close(self) -> None:
        if self._transport is not None:
            await self._transport.aclose()
            self._transport = None


async def _read_some(response: httpx.Response) -> bytes:
    body = b""
    try:
        async for chunk in response.aiter_raw():
            if len(body := body + chunk) >= LONGEST_REPLY:
                break
    except (httpx.TransportError, OSError):
        pass  # the status has come, and it is what counts
    finally:
        await response.aclose()
    return body
