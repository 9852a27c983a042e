"""The long tail of services, through Apprise."""

import logging
from contextvars import ContextVar
from functools import partial

from msgspec.structs import replace

from tactful.channels.base import Channel, ChannelContext
from tactful.channels.outcomes import SENT, redacted
from tactful.channels.threads import Threads
from tactful.config.channels.apprise import AppriseSettings
from tactful.content.cut import cut_characters, one_line
from tactful.model.errors import MissingExtra
from tactful.model.message import Message, Outcome
from tactful.model.recipient import Address

try:
    import apprise
except ImportError:
    raise MissingExtra("The apprise channel", "apprise") from None

_TYPES = {
    "info": apprise.NotifyType.INFO,
    "warning": apprise.NotifyType.WARNING,
    "critical": apprise.NotifyType.FAILURE,
}

# Set in the threads that work for a channel. The host program's own use of these loggers is left alone.
_secrets: ContextVar[list[str] | None] = ContextVar("secrets", default=None)


def _without_secrets(record: logging.LogRecord) -> bool:
    """Apprise and its HTTP library log whole URLs and payloads."""
    if (secrets := _secrets.get()) is None:
        return True
    record.msg, record.args = redacted(record.getMessage(), secrets), None
    return record.levelno >= logging.WARNING


for _name in "apprise", "urllib3.connection", "urllib3.connectionpool":
    logging.getLogger(_name).addFilter(_without_secrets)


class AppriseChannel(Channel[AppriseSettings]):
    def __init__(self, settings: AppriseSettings, context: ChannelContext) -> None:
        super().__init__(settings, context)
        self._urls = settings.urls_by_address()
        self._threads = Threads(settings.concurrency)

    def fit(self, message: Message) -> Message:
        return replace(message, title=one_line(message.title))

    async def send(self, message: Message, address: Address) -> Outcome:
        return await self._threads.run(partial(self._send, message, str(address)))

    async def check(self) -> str | None:
        """Apprise has no way to try a login, so this only reads the URLs."""
        for address in self._urls:
            if await self._threads.run(partial(self._service, address)) is None:
                return _not_understood(address)
        return None

    async def close(self) -> None:
        self._threads.close()

    def _service(self, address: str) -> apprise.NotifyBase | None:
        _secrets.set(self.settings.secrets())
        # `Apprise.add` would split one URL into several. Plugins keep state, so each send has its own.
        asset = apprise.AppriseAsset(app_id="Tactful", app_desc="Tactful", async_mode=False)
        return apprise.Apprise.instantiate(self._urls[address], asset=asset)

    def _send(self, message: Message, address: str) -> Outcome:
        if address not in self._urls:
            return Outcome("failed", "the address is not among the names in the channel's urls")
        if (service := self._service(address)) is None:
            return Outcome("failed", _not_understood(address))
        title, link = message.title, f"\n{message.link}" if message.link else ""
        # A service without titles gets the title as the body's first line.
        room = service.body_maxlen - len(link) - (0 if service.title_maxlen else len(title) + 2)
        body = (cut_characters(message.body, max(room, 0)) + link).strip()
        if not body:
            title, body = "", cut_characters(title, service.body_maxlen)
        result = apprise.Apprise(service).notify(
            body,
            cut_characters(title, service.title_maxlen or len(title)),
            _TYPES[message.severity],
            body_format=apprise.NotifyFormat.TEXT,
            timeout=self.settings.timeout,
        )
        try:
            if result:
                return SENT
            words = " ".join(entry.message for entry in result.logs()) or "the service refused it"
            return Outcome("retry", redacted(words, self.settings.secrets()))  # it never says if that is final
        finally:
            result.close()


def _not_understood(address: str) -> str:
    return f"Apprise does not understand the URL for {address!r}; see that service in its docs"
