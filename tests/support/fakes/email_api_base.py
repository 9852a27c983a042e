"""What the fakes of email APIs share.

Each records a `Delivery` whose `raw` is an `Email`, and refuses a sender outside `VERIFIED_DOMAINS`.
"""

import email
import email.policy
import re
from dataclasses import dataclass

from tests.support.fakes.base import Delivery, require
from tests.support.fakes.http import Answer, HttpRecorder

KEY = "api-key-of-the-tests"
VERIFIED_DOMAINS = ("acme.example", "shop.example")


@dataclass
class Email:
    """An email as the provider would send it on. A mailbox is a name and an address."""

    sender: tuple[str, str]
    to: tuple[str, str]
    reply_to: tuple[str, str] | None
    subject: str
    text: str
    html: str | None
    headers: dict[str, str]
    files: list[tuple[str, str | None, bytes]]
    tags: dict[str, str]


class FakeEmailApi(HttpRecorder):
    """A subclass has the `send_path`, and says how it logs in, parses an email and words its errors."""

    address = "ada@example.com"
    secrets = (KEY,)
    login = {"api_key": KEY}

    def table(self):
        return {"type": self.type, "url": self.url, "sender": "Acme <hello@acme.example>", **self.login}

    def side_answer(self, request):
        if refusal := self.refuse_login(request):
            return refusal
        if request.method == "GET":
            return self.account(request)
        require(re.fullmatch(self.send_path, request.path), "the path")
        sender = self.parse(request).sender[1]
        return None if sender.rpartition("@")[2] in VERIFIED_DOMAINS else self.unverified(sender)

    def read(self, request):
        mail = self.parse(request)
        require(mail.subject and mail.text, "a subject and a text")
        require(not re.search("[\r\n]", mail.subject + "".join(mail.headers.values())), "a line break in a header")
        return Delivery(mail.to[1], mail.subject, mail.text, next(iter(mail.tags.values())), mail)

    def refusal(self, kind):
        usual = super().refusal(kind)
        return Answer(usual.status, self.error(usual.status, f"Not with {KEY}"), usual.headers)


def from_mime(source, to, tags):
    mail = email.message_from_string(source.decode(), policy=email.policy.default)
    require(not any(part.defects for part in mail.walk()), "well-formed MIME")
    mailboxes = [mail[name] and mail[name].addresses[0] for name in ("From", "To", "Reply-To")]
    parties = [each and (each.display_name, each.addr_spec) for each in mailboxes]
    require(parties[1][1] == to, "the envelope's recipient is the header's")
    parts = mail.get_body(["plain"]), mail.get_body(["html"])
    texts = [part and part.get_content().replace("\r\n", "\n").removesuffix("\n") for part in parts]
    files = [
        (part.get_filename(), part.get_content_type(), part.get_payload(decode=True))
        for part in mail.iter_attachments()
    ]
    headers = {name: value.replace("\r\n", "") for name, value in mail.raw_items()}
    return Email(*parties, str(mail["Subject"]), *texts, headers, files, tags)
