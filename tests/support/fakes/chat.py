"""Slack, Discord and Telegram. Each takes text that would become markup or a mention as a violation."""

import html
import re

from tests.support.fakes.base import Delivery, require, utf16_length
from tests.support.fakes.http import Answer, HttpRecorder

_TOKEN = "credential-in-the-url"


class FakeSlack(HttpRecorder):
    accepted = Answer(body="ok")
    secrets = (_TOKEN,)

    def table(self):
        return {"type": "slack", "allow_private": True}

    @property
    def address(self):
        return f"{self.url}/services/T1/B1/{_TOKEN}"

    def side_answer(self, request):
        if not request.path.endswith(_TOKEN):
            return Answer(403, "invalid_token")
        return None if request.json else Answer(400, "invalid_payload")

    def read(self, request):
        sent, texts = request.json, []
        require(sent["mrkdwn"] is False and not re.search("[<>]", sent["text"]), "markup in the fallback")
        require(utf16_length(sent["text"]) <= 4000 and len(sent["blocks"]) <= 50, "too long")
        for block in sent["blocks"]:
            if block["type"] == "actions":
                for button in block["elements"]:
                    require(button["type"] == "button" and button["text"]["type"] == "plain_text", "invalid_blocks")
                    require(0 < len(button["text"]["text"]) <= 75 and len(button["url"]) <= 3000, "invalid_blocks")
                continue
            text = block["text"]["text"]
            require(0 < utf16_length(text) <= (150 if block["type"] == "header" else 3000), "invalid_blocks")
            if block["text"]["type"] == "plain_text":
                require(not re.search("[<>]|&(?!amp;|lt;|gt;)", text), "a control character is not escaped")
            else:
                require(block["text"]["verbatim"] and re.fullmatch(r"<https?://[^<>|\s]+>", text), "markup")
            texts.append(html.unescape(text.strip("<>")))
        return Delivery(request.path, texts[0], "\n".join(texts[1:]), raw=sent)

    def refusal(self, kind):
        answers = {"permanent": Answer(403, "action_prohibited"), "gone": Answer(404, "no_service")}
        return answers.get(kind) or super().refusal(kind)


class FakeDiscord(HttpRecorder):
    accepted = Answer(body={"id": "1"})
    secrets = (_TOKEN,)

    def table(self):
        return {"type": "discord", "allow_private": True}

    @property
    def address(self):
        return f"{self.url}/api/webhooks/1/{_TOKEN}"

    def side_answer(self, request):
        if not request.path.endswith(_TOKEN):
            return Answer(401, {"code": 50027, "message": "Invalid Webhook Token"})
        return Answer(body={"id": "1"}) if request.method == "GET" else None

    def read(self, request):
        sent = request.json
        require(request.query.get("wait") == "true", "without wait, a loss goes unseen")
        require(sent["allowed_mentions"] == {"parse": []}, "mentions would ping")
        require(0 < utf16_length(sent["content"]) <= 2000, "50035: too long")
        title, body = re.fullmatch(r"\*\*(.*)\*\*(?:\n([\s\S]*))?", sent["content"]).groups("")
        return Delivery(request.path, _without_markdown(title), _without_markdown(body), raw=sent)

    def refusal(self, kind):
        return {
            "temporary": Answer(502, "<html>Bad gateway</html>"),
            "permanent": Answer(400, {"code": 50035, "message": f"Invalid Form Body for {_TOKEN}"}),
            "gone": Answer(404, {"code": 10015, "message": "Unknown Webhook"}),
            "throttled": Answer(429, {"retry_after": 90.5, "message": "You are being rate limited."}),
        }[kind]


def _without_markdown(text):
    """Discord's parser takes a URL up to a space or "<", backslashes included."""
    pieces = r"\\(.)|<(https?://[^\s>]+)>|(https?://[^\s<]+)"
    require(not re.search(r"[*_~`|<>#@\[\]]|^-", re.sub(pieces, "x", text), re.MULTILINE), f"markup in {text[:80]!r}")
    return re.sub(pieces, lambda found: found[1] or found[2] or found[3], text)


class FakeTelegram(HttpRecorder):
    accepted = Answer(body={"ok": True, "result": {"message_id": 1}})
    address = "-1001234567890"
    secrets = (_TOKEN,)

    def table(self):
        return {"type": "telegram", "url": self.url, "token": f"123:{_TOKEN}"}

    def side_answer(self, request):
        if not request.path.startswith(f"/bot123:{_TOKEN}/"):
            return _telegram_error(401, "Unauthorized")
        if request.path.endswith("/getMe"):
            return self.accepted
        for row in request.json.get("reply_markup", {}).get("inline_keyboard", []):
            if not re.match(r"https?://[^/]+\.[a-z]", url := row[0]["url"]):
                return _telegram_error(400, f"Bad Request: inline keyboard button URL '{url}' is invalid")
        return None

    def read(self, request):
        sent = request.json
        text, entities = sent["text"], sent["entities"]
        require(request.path.endswith("/sendMessage") and "parse_mode" not in sent, "the text would be parsed")
        require(re.fullmatch(r"-?\d+|@\w+", str(sent["chat_id"])), "chat not found")
        require(0 < utf16_length(text) <= 4096 and len(entities) <= 100, "message is too long")
        require(all(each["offset"] + each["length"] <= utf16_length(text) for each in entities), "entities")
        code = [range(e["offset"], e["offset"] + e["length"]) for e in entities if e["type"] == "code"]
        outside_urls = re.sub(r"https?://[!-~]+", lambda url: "/" * len(url[0]), text)
        for mention in re.finditer(r"(?<![\w/])@[A-Za-z]", outside_urls):
            require(any(utf16_length(text[: mention.start()]) in span for span in code), "a mention")
        return Delivery.of_text(str(sent["chat_id"]), text, sent)

    def refusal(self, kind):
        return {
            "temporary": _telegram_error(500, f"Internal Server Error in /bot123:{_TOKEN}/"),
            "permanent": _telegram_error(400, "Bad Request: not enough rights to send text messages"),
            "gone": _telegram_error(403, "Forbidden: bot was blocked by the user"),
            "throttled": _telegram_error(429, "Too Many Requests", retry_after=90),
        }[kind]


def _telegram_error(status, words, **parameters):
    return Answer(status, {"ok": False, "error_code": status, "description": words, "parameters": parameters})
