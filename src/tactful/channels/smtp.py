"""Email over a pool of SMTP connections, one recipient per message."""

from aiosmtplib import SMTPConnectError, SMTPException

from tactful.channels.base import ChannelContext
from tactful.channels.email_base import EmailChannel
from tactful.channels.mime import Party, party, write_email
from tactful.channels.outcomes import Undelivered, network_trouble, redacted
from tactful.channels.smtp_connection import Refused
from tactful.channels.smtp_login import Login
from tactful.channels.smtp_pool import Pool
from tactful.channels.smtp_replies import Senders, judge, queue_id
from tactful.config.channels.smtp import SmtpSettings
from tactful.model.message import Message, Outcome
from tactful.model.recipient import Address

_TROUBLE = (Undelivered, Refused, SMTPException, OSError)


class SmtpChannel(EmailChannel[SmtpSettings]):
    """Email through a mail server."""

    def __init__(self, settings: SmtpSettings, context: ChannelContext) -> None:
        super().__init__(settings, context)
        self._own_sender = party(settings.sender)
        self._envelope_sender = settings.envelope_sender and party(settings.envelope_sender).address
        self._login = Login(settings)
        self._pool = Pool(settings, self._login)

    async def send(self, message: Message, address: Address) -> Outcome:
        secret = await self.signing_secret()
        try:
            sender = party(message.sender) if message.sender else self._own_sender
            recipient = party(str(address))
            email = write_email(message, sender, recipient, secret)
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
