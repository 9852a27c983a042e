"""A mail server on aiosmtpd."""

import asyncio
import email
import email.policy
import logging
import re

from aiosmtpd.smtp import SMTP, AuthResult

from tests.support.fakes.base import Delivery, Fake, Violation, require
from tests.support.fakes.certificates import ca_file, server_tls

USER, PASSWORD = "acme", "correct-horse-battery"
_REFUSALS = {
    "temporary": f"454 4.7.0 Try again later, {PASSWORD}",
    "permanent": "550 5.7.1 Relaying denied",
    "gone": "550 5.1.1 No such user",
    "throttled": "421 4.7.0 Too many messages",
}

logging.getLogger("mail.log").addFilter(lambda record: False)  # the server's side of the talk, login included


class FakeSmtp(Fake):
    """`raw` is an `EmailMessage`. `trouble` also takes a reply to RCPT, or "accepted, dropped"."""

    address = "ada@example.com"
    secrets = (PASSWORD,)

    def __init__(self, security="none", login=False, smtputf8=True, names=()):
        super().__init__()
        self.security, self.login, self.smtputf8 = security, login, smtputf8
        self.sources = []  # each delivery's bytes
        self._tls = None if security == "none" else server_tls(*names)

    def table(self):
        table = {"type": "smtp", "host": "127.0.0.1", "port": self.port, "security": self.security}
        table |= {"ca_file": ca_file()} if self._tls else {}
        table |= {"user": USER, "password": PASSWORD} if self.login else {}
        return table | {"sender": "Acme <hello@acme.example>"}

    def drop_connections(self):
        for connection in self._connections:
            if connection.transport is not None:
                self._loop.call_soon_threadsafe(connection.transport.abort)

    def listening_tls(self):
        return self._tls if self.security == "tls" else None

    def new_connection(self):
        starttls = self.security == "starttls"
        return SMTP(
            self,
            hostname="mail.example",
            enable_SMTPUTF8=self.smtputf8,
            tls_context=self._tls if starttls else None,
            require_starttls=starttls,
            auth_required=self.login and starttls,
            auth_require_tls=starttls or not self.login,
            authenticator=_authenticate,
        )

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.trouble = trouble = self.next_trouble()
        if trouble == "silent":
            await asyncio.Event().wait()
        if trouble == "dropped":
            server.transport.abort()
        if trouble not in (None, "accepted, dropped"):
            return _REFUSALS.get(trouble, trouble)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        try:
            delivery = _read(envelope)
        except Violation as error:
            self.violations.append(str(error))
            return f"554 5.6.0 {error}"
        self.sources.append(envelope.content)
        self.record(delivery)
        if envelope.trouble:
            server.transport.write(b"250 OK\r\n")
            server.transport.close()
        return "250 OK"


def _authenticate(server, session, envelope, mechanism, login):
    return AuthResult(success=(login.login.decode(), login.password.decode()) == (USER, PASSWORD), handled=False)


def _read(envelope):
    source = envelope.content
    require(len(envelope.rcpt_tos) == 1, "one recipient per message")
    require(source.isascii() or envelope.smtp_utf8, "8-bit text without SMTPUTF8")
    require(not re.search(rb"\r(?!\n)|(?<!\r)\n|\0", source), "a bare CR, LF or NUL")
    require(max(map(len, source.splitlines())) <= 998, "a line is too long")
    message = email.message_from_string(source.decode(), policy=email.policy.default)
    require(all(message[name] for name in ("From", "Date", "Message-ID")), "From, Date and Message-ID")
    require(not any(part.defects for part in message.walk()), "well-formed MIME")
    text = message.get_body(["plain"]).get_content().replace("\r\n", "\n").removesuffix("\n")
    id = message["Message-ID"].strip("<").partition("@")[0]
    return Delivery(envelope.rcpt_tos[0], str(message["Subject"]), text, id, message)
