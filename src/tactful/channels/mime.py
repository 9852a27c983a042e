"""Writing an email. The standard library's builder is some fifty times slower at these few fixed shapes."""

import re
from base64 import b64encode, encodebytes
from binascii import b2a_qp
from email.utils import format_datetime
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from tactful.content.cut import cut_bytes, one_line
from tactful.content.email_text import text_part
from tactful.model.mailbox import parse_mailbox
from tactful.model.message import Attachment, Message

_ENCODED_WORD_BYTES = 39  # keeps each line within the 76 characters that RFC 2047 allows
_CONTENT_TYPE = re.compile(r"(?!multipart/|message/)[\w.+-]+/[\w.+-]+(\s*;[ -~]*)?", re.ASCII | re.IGNORECASE)
_URL_CHARACTERS = "%/:?#[]@!$&'()*+,;="


class Party(NamedTuple):
    address: str  # for the envelope
    header: str


@lru_cache(maxsize=1024)
def party(text: str) -> Party:
    """Raises `ValueError` for what is no mailbox."""
    mailbox = parse_mailbox(text)
    domain, name = mailbox.domain, mailbox.display_name
    if not domain.isascii():
        import idna  # Python's own codec follows the old rules, under which faß.de is fass.de

        domain = idna.encode(domain, uts46=True).decode()
    address = f"{mailbox.username}@{domain}"
    if not name:
        return Party(address, address)
    phrase = _quoted(name) if _is_plain(name) else _encoded_words(name) + "\n"
    return Party(address, f"{phrase} <{address}>")


def write_email(message: Message, sender: Party, recipient: Party) -> bytes:
    """Lines end in CRLF, and none is longer than 998 bytes."""
    headers = [
        f"From: {sender.header}",
        f"To: {recipient.header}",
        f"Subject: {_subject(message.title)}",
        f"Date: {format_datetime(message.time)}",
        f"Message-ID: <{message.id}@{sender.address.rpartition('@')[2]}>",
        "Auto-Submitted: auto-generated",
        f"Content-Language: {message.locale}",
    ]
    if message.reply_to:
        headers.append(f"Reply-To: {party(message.reply_to).header}")
    if message.unsubscribe_url and len(url := quote(message.unsubscribe_url, _URL_CHARACTERS)) < 970:
        headers += [f"List-Unsubscribe: <{url}>", "List-Unsubscribe-Post: List-Unsubscribe=One-Click"]
    content = _quoted_printable("plain", text_part(message))
    if message.html:
        content = _multipart("alternative", [content, _quoted_printable("html", message.html)])
    if message.attachments:
        content = _multipart("mixed", [content, *map(_attachment_part, message.attachments)])
    return ("\n".join([*headers, "MIME-Version: 1.0\n"]).encode() + content).replace(b"\n", b"\r\n")


def _quoted_printable(subtype: str, text: str) -> bytes:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    head = f"Content-Type: text/{subtype}; charset=utf-8\nContent-Transfer-Encoding: quoted-printable\n\n"
    return head.encode() + b2a_qp(text.encode())


def _attachment_part(attachment: Attachment) -> bytes:
    kind = attachment.content_type
    if len(kind) > 255 or not kind.isprintable() or not _CONTENT_TYPE.fullmatch(kind):
        kind = "application/octet-stream"  # also for containers, which base64 may not carry
    name = cut_bytes(one_line(attachment.filename), 255)
    filename = f"filename={_quoted(name)}" if _is_plain(name) else f"filename*=utf-8''{quote(name, '')}"
    head = f"Content-Type: {kind}\nContent-Disposition: attachment;\n {filename}\n"
    return f"{head}Content-Transfer-Encoding: base64\n\n".encode() + encodebytes(attachment.content)


def _multipart(subtype: str, parts: list[bytes]) -> bytes:
    boundary = b"=_" + subtype.encode()  # neither quoted-printable nor base64 can produce "=_"
    head = b'Content-Type: multipart/%b; boundary="%b"\n' % (subtype.encode(), boundary)
    return (b"\n--%b\n" % boundary).join([head, *parts]) + b"\n--%b--\n" % boundary


def _subject(title: str) -> str:
    return title if _is_plain(title) and len(title) <= 900 else _encoded_words(title)


def _is_plain(text: str) -> bool:
    return text.isascii() and text.isprintable() and "=?" not in text  # which a reader would decode


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _encoded_words(text: str) -> str:
    raw, start, words = text.encode(), 0, []
    while start < len(raw):
        end = start + _ENCODED_WORD_BYTES
        while end < len(raw) and raw[end] & 0xC0 == 0x80:  # a word holds whole characters
            end -= 1
        words.append(f"=?utf-8?b?{b64encode(raw[start:end]).decode()}?=")
        start = end
    return "\n ".join(words)
