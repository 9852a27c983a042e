"""Email over a pool of SMTP connections, one recipient per message."""

import re

from aiosmtplib import SMTPException, SMTPResponseException
from msgspec.structs import replace

from tactful.channels.base import Channel, ChannelContext
from tactful.channels.mime import party, write_email
from tactful.channels.outcomes import SENT, Undelivered, network_trouble, redacted
from tactful.channels.smtp_pool import Pool, RecipientRefused
from tactful.config.channels.smtp import SmtpSettings
from tactful.content.cut import cut_characters, one_line
from tactful.model.message import Message, Outcome
from tactful.model.recipient import Address

_SUBJECT_CHARACTERS = 900
_NO_SUCH_MAILBOX = re.compile(r"5\.(1\.1|1\.2|2\.1)\b")
# Some servers hold back their verdict on the sender until RCPT, and then use the same codes.
_ABOUT_THE_SENDER = re.compile(r"\bsender\b", re.IGNORECASE)


class SmtpChannel(Channel[SmtpSettings]):
    def __init__(self, settings: SmtpSettings, context: ChannelContext) -> None:
        super().__init__(settings, context)
        self._pool = Pool(settings)

    def fit(self, message: Message) -> Message:
        return replace(message, title=cut_characters(one_line(message.title), _SUBJECT_CHARACTERS))

    async def send(self, message: Message, address: Address) -> Outcome:
        try:
            sender, recipient = party(message.sender or self.settings.sender), party(str(address))
            email = write_email(message, sender, recipient)
        except ValueError as error:
            return Outcome("failed", f"the email cannot be addressed: {error}")
        try:
            await self._pool.deliver(sender.address, recipient.address, email)
        except (Undelivered, SMTPException, OSError) as error:
            return self._judge(error)
        return SENT

    async def check(self) -> str | None:
        try:
            await self._pool.try_sender(party(self.settings.sender).address)
        except (Undelivered, SMTPException, OSError) as error:
            return self._judge(error).detail
        return None

    async def close(self) -> None:
        await self._pool.close()

    def _judge(self, error: Exception) -> Outcome:
        if isinstance(error, Undelivered):
            return error.outcome
        server = f"{self.settings.host}:{self.settings.chosen_port}"
        if isinstance(error, SMTPResponseException):
            return self._judge_reply(error)
        if isinstance(error, OSError):
            return Outcome("retry", f"{server}: {network_trouble(error)}")
        return Outcome("failed", f"{server}: {self._quote(str(error))}")

    def _judge_reply(self, reply: SMTPResponseException) -> Outcome:
        detail = f"SMTP {reply.code}: {self._quote(reply.message)}"
        if reply.code in (530, 534, 535):
            return Outcome("failed", f"{detail}; check user, password and security")
        if isinstance(reply, RecipientRefused) and reply.code >= 500:
            if _NO_SUCH_MAILBOX.match(reply.message) and not _ABOUT_THE_SENDER.search(reply.message):
                return Outcome("gone", detail)
            if reply.code == 552:  # an old spelling of 452, and a full mailbox
                return Outcome("retry", detail)
        return Outcome("failed" if reply.code >= 500 else "retry", detail)

    def _quote(self, words: str) -> str:
        return redacted(words, self.settings.secrets())
