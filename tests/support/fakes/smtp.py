"""A mail server on aiosmtpd."""

import asyncio
import email
import email.policy
import logging
import re
from base64 import b64decode, b64encode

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
    """`raw` is an `EmailMessage`. `trouble` also takes a reply to RCPT, or "accepted, dropped".

    `replies` holds a lasting reply for "greeting", "EHLO", "MAIL" or "DATA". With `tokens`, a `FakeTokenServer`, the
    login is XOAUTH2.
    """

    address = "ada@example.com"
    secrets = (PASSWORD,)

    def __init__(self, security="none", login=False, smtputf8=True, names=(), pipelining=True, tokens=None):
        super().__init__()
        self.security, self.login, self.smtputf8 = security, login, smtputf8
        self.pipelining, self.tokens = pipelining, tokens
        self.password = PASSWORD
        self.replies = {}
        self.logins = 0  # tried, with or without success
        self.greeted_as = None
        self.envelope_senders = []  # of each delivery
        self.sources = []  # each delivery's bytes
        self._tls = None if security == "none" else server_tls(*names)

    def table(self):
        table = {"type": "smtp", "host": "127.0.0.1", "port": self.port, "security": self.security}
        table |= {"ca_file": ca_file()} if self._tls else {}
        table |= {"user": USER, "password": PASSWORD} if self.login else {}
        table |= {"user": USER, "oauth": self.tokens.table()} if self.tokens else {}
        return table | {"sender": "Acme <hello@acme.example>"}

    def drop_connections(self):
        for connection in self._connections:
            if connection.transport is not None:
                self._loop.call_soon_threadsafe(connection.transport.abort)

    def listening_tls(self):
        return self._tls if self.security == "tls" else None

    def new_connection(self):
        starttls = self.security == "starttls"
        if "greeting" in self.replies:
            return _Unwelcoming(self.replies["greeting"])
        return SMTP(
            self,
            hostname="mail.example",
            enable_SMTPUTF8=self.smtputf8,
            tls_context=self._tls if starttls else None,
            require_starttls=starttls,
            auth_required=self.login and starttls,
            auth_require_tls=starttls or not (self.login or self.tokens),
            authenticator=self._authenticate,
        )

    async def handle_EHLO(self, server, session, envelope, hostname, lines):
        if "EHLO" in self.replies:
            return [self.replies["EHLO"]]
        session.host_name = self.greeted_as = hostname
        return [lines[0], *["250-PIPELINING"] * self.pipelining, *lines[1:]]

    async def handle_HELO(self, server, session, envelope, hostname):
        session.host_name = hostname
        return self.replies.get("EHLO", "250 mail.example")

    async def auth_XOAUTH2(self, server, words):
        """As Gmail does it: a refusal is first a challenge, which the client answers with an empty line."""
        self.logins += 1
        login = re.fullmatch("user=(.+)\x01auth=Bearer (.+)\x01\x01", b64decode(words[1]).decode())
        if login and login[1] == USER and self.tokens and login[2] in self.tokens.valid:
            return AuthResult(success=True)
        await server.challenge_auth(b64encode(b'{"status":"401"}'), encode_to_b64=False)
        return AuthResult(success=False, handled=False)

    async def handle_MAIL(self, server, session, envelope, address, options):
        if "MAIL" in self.replies:
            return self.replies["MAIL"]
        envelope.mail_from = address
        return "250 OK"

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
        if self.replies.get("DATA", "250")[0] != "2":
            return self.replies["DATA"]
        try:
            delivery = _read(envelope)
        except Violation as error:
            self.violations.append(str(error))
            return f"554 5.6.0 {error}"
        self.sources.append(envelope.content)
        self.envelope_senders.append(envelope.mail_from)
        self.record(delivery)
        if envelope.trouble:
            server.transport.write(b"250 OK\r\n")
            server.transport.close()
        return self.replies.get("DATA", "250 OK")

    def _authenticate(self, server, session, envelope, mechanism, login):
        self.logins += 1
        is_right = (login.login.decode(), login.password.decode()) == (USER, self.password)
        return AuthResult(success=is_right, handled=False)


class _Unwelcoming(asyncio.Protocol):
    """A connection that is refused in its greeting."""

    transport = None

    def __init__(self, greeting):
        self._greeting = greeting

    def connection_made(self, transport):
        transport.write(f"{self._greeting}\r\n".encode())
        transport.close()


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
