"""The default email. It is put together from strings, since it is made thousands of times a second.

Mail programs may drop the style sheet, so the light design is inline and the sheet only adapts it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from tactful.content.email_text import Email
from tactful.content.markup import href, line, paragraphs, sent_size
from tactful.content.plain import MOST_ITEMS
from tactful.content.wording import AND_MORE, OPEN, SEVERITIES, Wording
from tactful.model.mailbox import parse_mailbox
from tactful.model.message import Item, Message

# Gmail clips at about 102 KB. This leaves room for the frame, the title and the links.
CONTENT_BYTES = 72_000

_DOCUMENT = re.compile(r"<(?:!doctype|html|body)\b", re.IGNORECASE)
_RIGHT_TO_LEFT = {"ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi"}
_BADGE_COLOURS = {
    "warning": "background:#fef0c7;color:#7a3e06",
    "critical": "background:#fee4e2;color:#a11d14",
}


def one_item(message: Message, wording: Wording) -> str:
    """The card's content for a title and a text."""
    text = paragraphs(message.body, CONTENT_BYTES)
    badge = _badge(message.severity, wording)
    return (
        (badge and f'<p style="margin:0 0 12px">{badge}</p>\n')
        + _heading(message.title)
        + (text and f'<p dir="auto" class="text" style="margin:12px 0 0;color:#3d4452">{text}</p>\n')
        + _button(message.link, wording)
    )


def several_items(
    message: Message, items: Sequence[Item], wording: Wording, group_of: Callable[[str], str] | None
) -> str:
    """The card's content for a list. `group_of` gives the heading for a topic."""
    groups: dict[str, list[Item]] = {}
    shown = items[:MOST_ITEMS]
    for item in shown:
        groups.setdefault(group_of(item.topic) if group_of else "", []).append(item)
    rows = _as_many_as_fit(_rows(groups, wording, CONTENT_BYTES))
    if len(rows) < len(shown):  # every item in short is more use than a few in full
        rows = _as_many_as_fit(_rows(groups, wording, CONTENT_BYTES // 3 // len(shown)))
    if left_out := len(items) - len(rows):
        more = line(wording.say(AND_MORE, left_out))
        rows.append(f'<p class="soft" style="margin:16px 0 0;color:#5f6775">{more}</p>\n')
    return _heading(message.title) + "".join(rows) + _button(message.link, wording)


def framed(content: str, message: Email, wording: Wording) -> str:
    """The whole document around a card's content."""
    start, before_preview, before_sender, before_content, before_footer, end = _frame(wording.locale)
    links = " &nbsp;·&nbsp; ".join(
        f'<a class="soft" href="{url}" style="color:#5f6775">{line(label)}</a>'
        for label, link in message.footer
        if (url := href(link))
    )
    return (
        f"{start}{line(message.title)}{before_preview}{line(message.body, 150)}"
        f"{before_sender}{_sender_name(message.sender)}{before_content}{content}{before_footer}{links}{end}"
    )


def around_template(html: str, message: Email, wording: Wording) -> str:
    """A whole document is left as its author made it. A fragment becomes the card's content."""
    if _DOCUMENT.search(html):
        return html
    return framed(f'<div dir="auto" class="own">{html}</div>', message, wording)


@lru_cache(maxsize=256)
def _frame(locale: str) -> list[str]:
    right_to_left = locale.partition("-")[0] in _RIGHT_TO_LEFT
    frame = Path(__file__).with_name("email.html").read_text("utf-8").replace("$lang", locale)
    frame = frame.replace("$dir", "rtl" if right_to_left else "ltr")
    return frame.replace("$side", "right" if right_to_left else "left").split("$slot")


@lru_cache(maxsize=256)
def _sender_name(sender: str | None) -> str:
    mailbox = parse_mailbox(sender) if sender else None
    return line(mailbox.display_name or mailbox.domain) if mailbox else ""


def _heading(title: str) -> str:
    return f'<h1 dir="auto" style="margin:0;font-size:22px;line-height:1.3">{line(title)}</h1>\n'


def _badge(severity: str, wording: Wording) -> str:
    if severity not in SEVERITIES:
        return ""
    style = f"{_BADGE_COLOURS[severity]};padding:3px 9px;border-radius:12px;font-size:12px;font-weight:600"
    label = line(wording.say(SEVERITIES[severity]))
    return f'<span class="{severity}" style="{style};white-space:nowrap">{label}</span>'


def _button(link: str | None, wording: Wording) -> str:
    if not (url := href(link)):
        return ""
    # Outlook pads table cells but not links.
    return (
        '<table role="presentation" cellpadding="0" cellspacing="0" style="margin-top:24px"><tr>\n'
        '<td style="background:#3451d1;border-radius:8px;mso-padding-alt:11px 28px">\n'
        f'<a href="{url}" style="display:block;padding:11px 28px;color:#fff;font-weight:600;'
        f'text-decoration:none">{line(wording.say(OPEN))}</a></td></tr></table>\n'
    )


def _rows(groups: dict[str, list[Item]], wording: Wording, body_bytes: int) -> Iterator[str]:
    for name, items in groups.items():
        style = "margin:32px 0 -6px;font-size:12px;text-transform:uppercase;color:#5f6775"
        heading = name and f'<h2 dir="auto" class="soft" style="{style}">{line(name)}</h2>\n'
        for item in items:
            yield heading + _row(item, wording, body_bytes)
            heading = ""


def _row(item: Item, wording: Wording, body_bytes: int) -> str:
    title = line(item.title)
    if url := href(item.link):
        title = f'<a class="link" href="{url}" style="color:#3451d1;text-decoration:none">{title}</a>'
    text = paragraphs(item.body or "", body_bytes)
    return (
        '<div class="row" style="margin-top:14px;padding-top:14px;border-top:1px solid #e4e7ec">\n'
        f'<b dir="auto">{title}</b> {_badge(item.severity, wording)}'
        + (text and f'<div dir="auto" class="text" style="color:#3d4452">{text}</div>')
        + "</div>\n"
    )


def _as_many_as_fit(rows: Iterator[str]) -> list[str]:
    kept, room = [], CONTENT_BYTES
    for row in rows:
        if (room := room - sent_size(row)) < 0:
            break
        kept.append(row)
    return kept
