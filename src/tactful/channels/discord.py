"""Discord's webhooks."""

import re
from urllib.parse import parse_qsl, urlencode, urlsplit

from tactful.channels.fitting import fit_payload, utf16_length
from tactful.channels.http import HttpChannel, Refusal
from tactful.channels.reply import Reply
from tactful.config.channels.chat import DiscordSettings
from tactful.model.message import Message
from tactful.model.recipient import Address

_CHARACTERS = 2000
_NO_PREVIEWS = 4
_GONE = (10015, 50027)  # unknown webhook, wrong token
# A backslash inside a URL would become part of it, so the first branch lets plain URLs through.
_MARKUP = re.compile(r"(https?://[\w./?=&%#+:,;!~@-]*[^\W_]/?)|[\\*_~`|<>#@\[\]-]|(?<=\d)\.(?= )")


class DiscordChannel(HttpChannel[DiscordSettings]):
    def fit(self, message: Message) -> Message:
        return fit_payload(message, lambda each: utf16_length(_content(each)), _CHARACTERS)

    async def post(self, message: Message, address: Address) -> Reply:
        url = urlsplit(str(address))
        query = dict(parse_qsl(url.query)) | {"wait": "true"}  # or a lost message is answered with 204
        payload = {"content": _content(message), "allowed_mentions": {"parse": []}, "flags": _NO_PREVIEWS}
        return await self.post_json(url._replace(query=urlencode(query)).geturl(), payload)

    def judge(self, reply: Reply) -> Refusal:
        status = "gone" if reply.field("code") in _GONE else reply.usual_meaning()
        return Refusal(status, reply.field("message"), reply.field("retry_after"))

    async def probe(self) -> str | None:
        for url in self.settings.own_urls():
            reply = await self.client.request("GET", url, {})
            if not reply.ok:
                words = self.quote(reply, reply.field("message"), self.settings.secrets_in(url))
                return f"{self.settings.describe(url)}: {words}; put a new webhook URL in to"
        return None


def _content(message: Message) -> str:
    link = message.link or ""
    is_plain_url = re.fullmatch(r"https?://[^\s<>]+", link)
    lines = [
        f"**{_escaped(message.title)}**",
        _escaped(message.body),
        f"<{link}>" if is_plain_url else _escaped(link),
    ]
    return "\n".join(filter(None, lines))


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: found[1] or "\\" + found[0], text)
