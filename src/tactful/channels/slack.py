"""Slack's incoming webhooks."""

from html import escape

from tactful.channels.fitting import as_text, fit_payload, utf16_length
from tactful.channels.http import HttpChannel, Refusal
from tactful.channels.reply import Reply
from tactful.config.channels.chat import SlackSettings
from tactful.model.message import Message
from tactful.model.recipient import Address

_TEXT_CHARACTERS = 3000
_HEADER_CHARACTERS = 150
_GONE = (
    "no_service",
    "no_active_hooks",
    "invalid_token",
    "team_disabled",
    "channel_not_found",
    "channel_is_archived",
)


class SlackChannel(HttpChannel[SlackSettings]):
    def fit(self, message: Message) -> Message:
        return fit_payload(message, lambda each: utf16_length(_escaped(as_text(each))), _TEXT_CHARACTERS)

    async def post(self, message: Message, address: Address) -> Reply:
        # Emphasis has no escape in Slack's markup, so users' words go only into plain_text.
        title = _escaped(message.title)
        blocks = [_block("header" if utf16_length(title) <= _HEADER_CHARACTERS else "section", title)]
        if message.body.strip():
            blocks.append(_block("section", _escaped(message.body)))
        if message.link and message.link.startswith(("https://", "http://")):
            link = "".join(_escaped(message.link).replace("|", "%7C").split())
            blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": f"<{link}>", "verbatim": True}})
        payload = {
            "text": _escaped(as_text(message)),
            "mrkdwn": False,
            "unfurl_links": False,
            "blocks": blocks,
        }
        return await self.post_json(str(address), payload)

    def judge(self, reply: Reply) -> Refusal:
        word = reply.text.strip()
        return Refusal("gone" if word in _GONE else reply.usual_meaning(), word if word.isidentifier() else None)

    async def probe(self) -> str | None:
        for url in self.settings.own_urls():
            reply = await self.post_json(url, {})  # a live webhook refuses this as empty, and posts nothing
            if reply.status != 400 and not reply.ok:
                words = self.quote(reply, self.judge(reply).words)
                return f"{self.settings.describe(url)}: {words}; put a new incoming webhook in to"
        return None


def _escaped(text: str) -> str:
    return escape(text, quote=False)


def _block(kind: str, text: str) -> dict[str, object]:
    return {"type": kind, "text": {"type": "plain_text", "text": text or " ", "emoji": False}}
