"""Users' text and links as HTML of a known size."""

import re
from binascii import b2a_qp
from html import escape

from tactful.content.cut import cut_characters, cut_to_fit, one_line

LONGEST_LINK = 8000

_WEB_OR_MAIL = re.compile(r"https?://|mailto:", re.IGNORECASE)


def sent_size(html: str) -> int:
    """Bytes in an email, whose encoding triples what is not ASCII."""
    return len(b2a_qp(html.encode()))


def safe_link(link: str | None) -> str | None:
    """The link, if it may be an `href`."""
    return link if link and _WEB_OR_MAIL.match(link) and link.isprintable() else None


def href(link: str | None) -> str | None:
    """The link as an attribute's value, unless it is unsafe or longer than web servers accept."""
    value = escape(safe_link(link) or "")
    return value if 0 < sent_size(value) <= LONGEST_LINK else None


def line(text: str, most_characters: int = 300) -> str:
    return escape(one_line(cut_characters(text, most_characters)), quote=False)


def paragraphs(text: str, most_bytes: int) -> str:
    text = cut_characters(text.strip(), most_bytes)
    if sent_size(whole := _with_breaks(text)) <= most_bytes:
        return whole
    return _with_breaks(cut_to_fit(text, lambda start: sent_size(_with_breaks(start)) <= most_bytes))


def _with_breaks(text: str) -> str:
    return "<br>\n".join(map(one_line, escape(text, quote=False).splitlines()))
