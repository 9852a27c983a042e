"""Messages from a Telegram bot."""

import re
from urllib.parse import quote

from tactful.channels.base import ChannelContext
from tactful.channels.fitting import as_text, fit_payload, utf16_length
from tactful.channels.http import HttpChannel, Refusal
from tactful.channels.reply import Reply
from tactful.config.channels.chat import TelegramSettings
from tactful.model.message import Message
from tactful.model.recipient import Address

_CHARACTERS = 4096
_MOST_ENTITIES = 90  # Telegram ignores those past about a hundred
_MENTION = re.compile(r"(?<![\w/])@[A-Za-z0-9_]+")


class TelegramChannel(HttpChannel[TelegramSettings]):
    def __init__(self, settings: TelegramSettings, context: ChannelContext) -> None:
        super().__init__(settings, context)
        self._bot = f"{settings.url.get_secret_value()}/bot{quote(settings.token.get_secret_value(), ':')}"

    def fit(self, message: Message) -> Message:
        return fit_payload(message, lambda each: utf16_length(as_text(each)), _CHARACTERS)

    async def post(self, message: Message, address: Address) -> Reply:
        text = as_text(message)
        payload = {
            "text": text,  # with no parse_mode, so nothing in it is markup
            "entities": [_entity("bold", text, 0, len(message.title)), *_defused_mentions(text)],
            "link_preview_options": {"is_disabled": True},
        }
        reply = await self.post_json(f"{self._bot}/sendMessage", payload | {"chat_id": address})
        if not reply.ok and (moved := reply.field("parameters", "migrate_to_chat_id")):
            return await self.post_json(f"{self._bot}/sendMessage", payload | {"chat_id": moved})
        return reply

    def judge(self, reply: Reply) -> Refusal:
        words = reply.field("description")
        is_gone = reply.field("error_code") == 403 or "chat not found" in str(words)
        pause = reply.field("parameters", "retry_after")
        return Refusal("gone" if is_gone else reply.usual_meaning(), words, pause)

    async def probe(self) -> str | None:
        reply = await self.client.request("GET", f"{self._bot}/getMe", {})
        return None if reply.ok else f"{self.quote(reply, reply.field('description'))}; check token"


def _defused_mentions(text: str) -> list[dict[str, object]]:
    """Telegram finds @names in any text, except in code."""
    spans = [found.span() for found in _MENTION.finditer(text)]
    if len(spans) > _MOST_ENTITIES:
        spans = [(spans[0][0], spans[-1][1])]
    return [_entity("code", text, start, end) for start, end in spans]


def _entity(kind: str, text: str, start: int, end: int) -> dict[str, object]:
    return {"type": kind, "offset": utf16_length(text[:start]), "length": utf16_length(text[start:end])}
