"""Standard Webhooks: a signed POST of the whole message."""

import time
from binascii import b2a_base64
from collections.abc import Awaitable
from functools import lru_cache
from hmac import HMAC

from tactful.channels.base import ChannelContext
from tactful.channels.http import HttpChannel, Refusal, to_json
from tactful.channels.outcomes import Undelivered
from tactful.channels.reply import Reply
from tactful.config.channels.webhook import WebhookSettings, signing_keys
from tactful.model.message import Message
from tactful.model.recipient import Address

_BAD_CONTENT = (400, 409, 413, 422)
_BAD_ENDPOINT = (401, 403, 404, 405)


class WebhookChannel(HttpChannel[WebhookSettings]):
    """Posts to the channel's one URL, or to each recipient's own."""

    needs_headers = False

    def __init__(self, settings: WebhookSettings, context: ChannelContext) -> None:
        super().__init__(settings, context)
        self._url = settings.url.get_secret_value() if settings.url else None
        secrets = filter(None, [settings.secret, settings.previous_secret])
        self._signers = tuple(signer for secret in secrets for signer in _signers(secret.get_secret_value()))

    def post(self, message: Message, address: Address) -> Awaitable[Reply]:
        body = to_json({"type": "tactful.message", "timestamp": message.time, "data": message.as_data()})
        now = str(int(time.time()))  # the real clock, since the receiver compares it with its own
        headers = {"Content-Type": "application/json", "webhook-id": message.id, "webhook-timestamp": now}
        signers = self._signers if self._url or isinstance(address, str) else _signers(address["secret"])
        if signers:
            signed = f"{message.id}.{now}.".encode() + body
            headers["webhook-signature"] = " ".join([_signature(signer, signed) for signer in signers])
        return self.client.request("POST", self._url or self.settings.identify(address), headers, body)

    def judge(self, reply: Reply) -> Refusal:
        # The body is left out: error pages like to repeat the URL, which may be the credential.
        if reply.status == 410:
            return Refusal("failed" if self._url else "gone", "the endpoint is gone")
        if 300 <= reply.status < 400:
            return Refusal("failed", "redirects are not followed; give the final URL")
        if reply.status == 401 and self._url:
            return Refusal("paused", "the receiver refuses the channel's secret or login")
        is_about_message = reply.status in _BAD_CONTENT or (not self._url and reply.status in _BAD_ENDPOINT)
        # The standard asks to retry all else, since a 403 or 404 is often a deployment under way.
        return Refusal("retry", concerns="message" if is_about_message else None)

    async def probe(self) -> str | None:
        """Only connects, since any request could count as a delivery."""
        try:
            if self._url is not None:
                await self.client.connect(self._url)
        except Undelivered as error:
            return f"{error.outcome.detail}; check url"
        return None


@lru_cache(maxsize=4096)
def _signers(secret: str) -> tuple[HMAC, ...]:
    """Copying a keyed HMAC is cheaper than `hmac.digest`, which also hands over the GIL."""
    return tuple(HMAC(key, digestmod="sha256") for key in signing_keys(secret))


def _signature(signer: HMAC, signed: bytes) -> str:
    signer = signer.copy()
    signer.update(signed)
    return "v1," + b2a_base64(signer.digest(), newline=False).decode()
