"""SMS through Twilio."""

from urllib.parse import quote, urlencode

from tactful.channels.base import ChannelContext
from tactful.channels.fitting import as_text, fit_payload, seconds_to_live, utf16_length
from tactful.channels.http import FORM, HttpChannel, Refusal, basic_auth
from tactful.channels.reply import Reply
from tactful.config.channels.twilio import MESSAGING_SERVICE, TwilioSettings
from tactful.model.message import Message
from tactful.model.recipient import Address

_GONE = (21211, 21610, 21614)  # not a number, opted out, not a mobile
_BUSY = (20429, 21611)
_LONGEST_VALIDITY = 14400


class TwilioChannel(HttpChannel[TwilioSettings]):
    def __init__(self, settings: TwilioSettings, context: ChannelContext) -> None:
        super().__init__(settings, context)
        account = quote(settings.account_sid.get_secret_value(), "")
        self._url = f"{settings.url.get_secret_value()}/2010-04-01/Accounts/{account}/Messages.json"
        user = settings.api_key or settings.account_sid
        self._login = basic_auth(user.get_secret_value(), settings.auth_token.get_secret_value())

    def fit(self, message: Message) -> Message:
        # "…" is not in the GSM alphabet, and would more than double the price of the whole text.
        return fit_payload(message, lambda each: utf16_length(as_text(each)), self.settings.max_characters, "...")

    async def post(self, message: Message, address: Address) -> Reply:
        sender = self.settings.sender
        form = {"To": address, "Body": as_text(message)}
        form["MessagingServiceSid" if MESSAGING_SERVICE.fullmatch(sender) else "From"] = sender
        if message.expires_at is not None:
            form["ValidityPeriod"] = str(max(1, seconds_to_live(message, _LONGEST_VALIDITY)))
        return await self.client.request("POST", self._url, FORM | self._login, urlencode(form).encode())

    def judge(self, reply: Reply) -> Refusal:
        code = reply.field("code")
        status = "gone" if code in _GONE else "retry" if code in _BUSY else reply.usual_meaning()
        return Refusal(status, code and f"{code} {reply.field('message')}")

    async def probe(self) -> str | None:
        reply = await self.client.request("GET", f"{self._url}?PageSize=1", self._login)
        if reply.ok:
            return None
        return f"{self.quote(reply, reply.field('message'))}; check account_sid and auth_token"
