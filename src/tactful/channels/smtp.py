"""Email over a pool of SMTP connections, one recipient per message."""

import asyncio

from aiosmtplib import SMTPConnectError, SMTPException
from msgspec.structs import replace

from tactful.channels.base import Channel, ChannelContext
from tactful.channels.mail_ids import mail_secret
from tactful.channels.mime import Party, party, write_email
from tactful.channels.outcomes import Undelivered, network_trouble, redacted
from tactful.channels.smtp_connection import Refused
from tactful.channels.smtp_login import Login
from tactful.channels.smtp_pool import Pool
from tactful.channels.smtp_replies import Senders, judge, queue_id
from tactful.config.channels.smtp import SmtpSettings
from tactful.content.cut import cut_characters, one_line
from tactful.model.message import Message, Outcome
from tactful.model.recipient import Address

_SUBJECT_CHARACTERS = 900
_TROUBLE = (Undelivered, Refused, SMTPException, OSError)


class SmtpChannel(Channel[SmtpSettings]):
    """Email through a mail server."""

    sends_attachments = True

    def __init__(self, settings: SmtpSettings, context: ChannelContext) -> None:
        super().__init__(settings, context)
        self._own_sender = party(settings.sender)
        self._envelope_sender = settings.envelope_sender and party(settings.envelope_sender).address
        self._login = Login(settings)
        self._pool = Pool(settings, self._login)
        self._secret: str | None = None

    def fit(self, message: Message) -> Message:
        return replace(message, title=cut_characters(one_line(message.title), _SUBJECT_CHARACTERS))

    async def send(self, message: Message, address: Address) -> Outcome:
        self._secret = self._secret or await asyncio.to_thread(mail_secret, self.context.kept_secret)
        try:
            sender = party(message.sender) if message.sender else self._own_sender
            recipient = party(str(address))
            email = write_email(message, sender, recipient, self._secret)
        except ValueError as error:
            return Outcome("failed", f"the email cannot be addressed: {error}")
        try:
            words = await self._pool.deliver(message, self._envelope_sender or sender.address, recipient.address, email)
        except _TROUBLE as error:
            return self._judge(error, sender)
        return Outcome("sent", provider_id=queue_id(words))

    async def check(self) -> str | None:
        try:
            await self._pool.try_sender(self._envelope_sender or self._own_sender.address)
        except _TROUBLE as error:
            return self._judge(error, self._own_sender).detail
        return None

    async def close(self) -> None:
        await self._pool.close()
        await self._login.close()

    def _judge(self, error: Exception, sender: Party) -> Outcome:
        if isinstance(error, Undelivered):
            return error.outcome
        if isinstance(error, Refused):
            is_own = sender.address.lower() == self._own_sender.address.lower()
            senders = Senders(sender.address, is_own, is_own or bool(self._envelope_sender))
            login_keys = "user, oauth" if self.settings.oauth else "user, password"
            return judge(error, f"SMTP {error.code}: {self._quote(error.text)}", senders, login_keys)
        cause = network_trouble(error) if isinstance(error, OSError) else self._quote(str(error))
        detail = f"{self.settings.host}:{self.settings.chosen_port}: {cause}"
        return Outcome("retry", detail, concerns="provider" if isinstance(error, SMTPConnectError) else None)

    def _quote(self, words: str) -> str:
        return redacted(words, self._login.secrets())
