"""ntfy, published as JSON."""

from base64 import b64encode

from msgspec.structs import replace

from tactful.channels.base import ChannelContext
from tactful.channels.fitting import fit_payload
from tactful.channels.http import JSON, HttpChannel, Refusal, to_json
from tactful.channels.reply import Reply
from tactful.config.channels.ntfy import NtfySettings
from tactful.content.cut import cut_bytes, one_line
from tactful.model.message import Message
from tactful.model.recipient import Address

_TITLE_BYTES = 1024
_BODY_BYTES = 4095  # one more, and the server turns it into an attachment
_REQUEST_BYTES = 8191
_LONGEST_TOPIC = "t" * 64
_PRIORITY = {"info": 3, "warning": 4, "critical": 5}
# ntfy sends no Retry-After. By its error code: the request rate, the daily quota, failed logins.
_PAUSES = {"42901": 5, "42908": 3600, "42909": 60}


class NtfyChannel(HttpChannel[NtfySettings]):
    def __init__(self, settings: NtfySettings, context: ChannelContext) -> None:
        super().__init__(settings, context)
        self._url = settings.url.get_secret_value()
        self._login = {"Authorization": f"Bearer {settings.token.get_secret_value()}"} if settings.token else {}

    def fit(self, message: Message) -> Message:
        title, body = cut_bytes(one_line(message.title), _TITLE_BYTES), cut_bytes(message.body, _BODY_BYTES)
        return fit_payload(replace(message, title=title, body=body), _size, _REQUEST_BYTES)

    async def post(self, message: Message, address: Address) -> Reply:
        return await self.post_json(self._url + "/", _payload(message, str(address)), JSON | self._login)

    def judge(self, reply: Reply) -> Refusal:
        pause = reply.pause() or _PAUSES.get(str(reply.field("code")))
        return Refusal(reply.usual_meaning(), reply.field("error"), pause)

    async def probe(self) -> str | None:
        reply = await self.client.request("GET", f"{self._url}/v1/account", self._login)
        if reply.status in (401, 403):
            return f"{self.quote(reply, reply.field('error'))}; check token"
        if not reply.ok or reply.field("role") is None:
            return f"HTTP {reply.status} is not ntfy's answer; url should be the server's root, with no topic"
        return None


def _payload(message: Message, topic: str) -> dict[str, object]:
    title = message.title
    if "=?" in title:  # the server decodes RFC 2047 words, so only an encoded one stays as it is
        title = f"=?UTF-8?B?{b64encode(title.encode()).decode()}?="
    payload: dict[str, object] = {
        "topic": topic,
        "title": title,
        "message": message.body if message.body.strip() else message.title,  # empty would show "triggered"
        "priority": _PRIORITY[message.severity],
        "sequence_id": message.id,
    }
    return payload | {"click": message.link} if message.link else payload


def _size(message: Message) -> int:
    return len(to_json(_payload(message, _LONGEST_TOPIC)))
