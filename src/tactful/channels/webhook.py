"""Standard Webhooks: a signed POST of the whole message."""

import hmac
import time
from binascii import b2a_base64

from tactful.channels.base import ChannelContext
from tactful.channels.http import HttpChannel, Refusal, to_json
from tactful.channels.outcomes import Undelivered
from tactful.channels.reply import Reply
from tactful.config.channels.webhook import WebhookSettings, signing_keys
from tactful.model.message import Message
from tactful.model.recipient import Address


class WebhookChannel(HttpChannel[WebhookSettings]):
    """Posts to the channel's one URL, or to each recipient's own."""

    needs_headers = False

    def __init__(self, settings: WebhookSettings, context: ChannelContext) -> None:
        super().__init__(settings, context)
        self._url = settings.url.get_secret_value() if settings.url else None
        secrets = filter(None, [settings.secret, settings.previous_secret])
        self._keys = tuple(key for secret in secrets for key in signing_keys(secret.get_secret_value()))

    async def post(self, message: Message, address: Address) -> Reply:
        body = to_json({"type": "tactful.message", "timestamp": message.time, "data": message.as_data()})
        now = str(int(time.time()))  # the real clock, since the receiver compares it with its own
        headers = {"Content-Type": "application/json", "webhook-id": message.id, "webhook-timestamp": now}
        keys = self._keys if self._url or isinstance(address, str) else signing_keys(address["secret"])
        if keys:
            signed = f"{message.id}.{now}.".encode() + body
            headers["webhook-signature"] = " ".join([_signature(key, signed) for key in keys])
        return await self.client.request("POST", self._url or self.settings.identify(address), headers, body)

    def judge(self, reply: Reply) -> Refusal:
        # The body is left out: error pages like to repeat the URL, which may be the credential.
        if reply.status == 410:
            return Refusal("failed" if self._url else "gone", "the endpoint is gone")
        if 300 <= reply.status < 400:
            return Refusal("failed", "redirects are not followed; give the final URL")
        return Refusal("retry")  # as the standard says, since a 401 or 404 is often a deployment under way

    async def probe(self) -> str | None:
        """Only connects, since any request could count as a delivery."""
        try:
            if self._url is not None:
                await self.client.connect(self._url)
        except Undelivered as error:
            return f"{error.outcome.detail}; check url"
        return None


def _signature(key: bytes, signed: bytes) -> str:
    return "v1," + b2a_base64(hmac.digest(key, signed, "sha256"), newline=False).decode()
