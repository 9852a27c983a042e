"""SMTP connections, kept open between messages."""

import asyncio
import socket
import ssl
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic

from aiosmtplib import SMTP, SMTPException, SMTPResponse, SMTPResponseException, SMTPServerDisconnected

from tactful.channels.outcomes import Undelivered
from tactful.channels.tls import tls_context
from tactful.config.channels.smtp import SmtpSettings
from tactful.model.message import Outcome

_LONGEST_IDLE = 30.0  # after which a firewall may have dropped the connection without a word
_GOODBYE_SECONDS = 1.0
_LOGIN_NEEDS_TLS = "the login would travel in the clear, so use a port with TLS, or no login if the relay needs none"
_PLAIN_RELAY = 'for a relay on a network you trust, set security = "none"'


class RecipientRefused(SMTPResponseException):
    pass


@dataclass(slots=True)
class _Connection:
    smtp: SMTP
    messages: int = 0
    idle_since: float = 0.0


class Pool:
    """It grows to the number of sends at once, which the caller limits."""

    def __init__(self, settings: SmtpSettings) -> None:
        self._settings = settings
        self._idle: list[_Connection] = []
        self._tls: ssl.SSLContext | None = None
        self._own_name: str | None = None

    async def deliver(self, sender: str, recipient: str, email: bytes) -> None:
        """Returns once the server has accepted the email, whatever becomes of the connection after that."""
        connection = await self._begin(sender, international=not email.isascii())
        smtp = connection.smtp
        try:
            _expect(await smtp.execute_command(f"RCPT TO:<{recipient}>".encode()), 2, RecipientRefused)
            _expect(await smtp.execute_command(b"DATA"), 3)
            _expect(await _transfer(smtp, email), 2)
        except BaseException:
            smtp.close()
            raise
        connection.messages += 1
        connection.idle_since = monotonic()
        if connection.messages < self._settings.messages_per_connection:
            self._idle.append(connection)
        else:
            _hang_up(smtp)

    async def try_sender(self, sender: str) -> None:
        _hang_up((await self._begin(sender, international=not sender.isascii())).smtp)

    async def close(self) -> None:
        idle, self._idle = self._idle, []
        await asyncio.gather(*(_quit(connection.smtp) for connection in idle))

    async def _begin(self, sender: str, international: bool) -> _Connection:
        """A connection on which MAIL was accepted."""
        while self._idle:
            connection = self._idle.pop()
            if monotonic() - connection.idle_since > _LONGEST_IDLE:
                _hang_up(connection.smtp)
                continue
            # The server may have tired of this connection. Nothing is sent yet, so another is safe to try.
            with suppress(SMTPException, OSError):
                await _mail(connection.smtp, sender, international)
                return connection
        smtp = await self._connect()
        await _mail(smtp, sender, international)
        return _Connection(smtp)

    async def _connect(self) -> SMTP:
        settings, security = self._settings, self._settings.chosen_security
        if security != "none":
            self._tls = self._tls or tls_context(settings.ca_file)
        self._own_name = self._own_name or await asyncio.to_thread(socket.getfqdn)
        smtp = SMTP(
            hostname=settings.host,
            port=settings.chosen_port,
            local_hostname=self._own_name,
            use_tls=security == "tls",
            start_tls=False,
            tls_context=self._tls,
            timeout=None,  # the caller keeps the deadline
        )
        try:
            await smtp.connect()
            await _greet(smtp)
            if security in ("starttls", "opportunistic") and smtp.supports_extension("starttls"):
                await smtp.starttls()
                await _greet(smtp)
            elif security == "starttls":
                advice = _LOGIN_NEEDS_TLS if settings.user else _PLAIN_RELAY
                raise Undelivered(Outcome("retry", f"{settings.host} does not offer STARTTLS; {advice}"))
            if settings.user and settings.password is not None:
                await smtp.login(settings.user, settings.password.get_secret_value())
        except BaseException:
            smtp.close()
            raise
        return smtp


async def _greet(smtp: SMTP) -> None:
    try:
        await smtp.ehlo()
    except SMTPResponseException as refusal:
        if refusal.code < 500:
            raise
        await smtp.helo()


async def _mail(smtp: SMTP, sender: str, international: bool) -> None:
    try:
        if international and smtp.is_connected and not smtp.supports_extension("smtputf8"):
            raise Undelivered(Outcome("failed", "an address is not ASCII, and the server lacks SMTPUTF8"))
        command = f"MAIL FROM:<{sender}> SMTPUTF8" if international else f"MAIL FROM:<{sender}>"
        _expect(await smtp.execute_command(command.encode()), 2)
    except BaseException:
        smtp.close()
        raise


async def _transfer(smtp: SMTP, email: bytes) -> SMTPResponse:
    """`SMTP.data`, without its two slow passes over line ends that are already right."""
    if smtp.protocol is None:
        raise SMTPServerDisconnected("Connection lost")
    end = b".\r\n" if email.endswith(b"\r\n") else b"\r\n.\r\n"
    smtp.protocol.write(email.replace(b"\n.", b"\n..") + end)
    return await smtp.protocol.read_response()


def _expect(reply: SMTPResponse, first_digit: int, error: type[Exception] = SMTPResponseException) -> None:
    if reply.code // 100 != first_digit:
        raise error(reply.code, reply.message)


def _hang_up(smtp: SMTP) -> None:
    """Says goodbye without waiting for the answer."""
    if smtp.protocol is not None and smtp.is_connected:
        smtp.protocol.write(b"QUIT\r\n")
    smtp.close()


async def _quit(smtp: SMTP) -> None:
    with suppress(SMTPException, OSError):
        await smtp.quit(timeout=_GOODBYE_SECONDS)
    smtp.close()
