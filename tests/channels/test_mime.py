"""Our writer, read back by the standard library's parser."""

import email
import email.policy
from email.header import decode_header, make_header

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tactful.channels.mime import party, write_email
from tactful.content.cut import one_line
from tactful.model.message import Attachment
from tests.support.channels import NOW, message

TEXT = st.text(st.characters(codec="utf-8") | st.sampled_from(" \t\r\n=?._-"), min_size=1, max_size=200)


def written(*words, to="ada@example.com", **fields):
    source = write_email(message(*words, **fields), party("Acme <hello@acme.example>"), party(to))
    assert source.isascii()
    assert max(map(len, source.split(b"\r\n"))) <= 998
    return source


def parsed(*words, **fields):
    return email.message_from_bytes(written(*words, **fields), policy=email.policy.default)


def test_headers():
    assert dict(parsed(reply_to="help@acme.example", locale="de")) == {
        "From": "Acme <hello@acme.example>",
        "To": "ada@example.com",
        "Subject": "New bill",
        "Date": NOW.strftime("%a, %d %b %Y %H:%M:%S +0000"),
        "Message-ID": "<msg_1@acme.example>",
        "Auto-Submitted": "auto-generated",
        "X-Auto-Response-Suppress": "OOF, AutoReply, RN, NRN",
        "Content-Language": "de",
        "Reply-To": "help@acme.example",
        "MIME-Version": "1.0",
        "Content-Type": 'text/plain; charset="utf-8"',
        "Content-Transfer-Encoding": "quoted-printable",
    }


def test_the_text_part_has_the_link_once():
    link = "https://acme.example/reset/1"
    assert parsed("Reset", "Go on", link=link).get_content() == f"Go on\r\n\r\n{link}"
    assert parsed("Reset", f"Go to {link}", link=link).get_content() == f"Go to {link}"


def test_a_long_unsubscribe_url_stays_a_url():
    url = "https://notify.acme.example/unsubscribe/" + "aB3_-." * 60
    lines = written(unsubscribe_url=url).decode().split("\r\n")
    assert f"List-Unsubscribe: <{url}>" in lines
    assert "List-Unsubscribe-Post: List-Unsubscribe=One-Click" in lines


@pytest.mark.parametrize("name", ["Lovelace, Ada", 'Ada "the first" \\ L.', "Åda Löv, 請求", "=?utf-8?b?aGk=?="])
def test_a_name_stays_one_name(name):
    [mailbox] = parsed(to=f"{name} <ada@example.com>")["To"].addresses
    assert (mailbox.display_name, mailbox.addr_spec) == (name, "ada@example.com")


@settings(derandomize=True, deadline=None)
@given(TEXT, TEXT)
def test_any_text_comes_back(title, body):
    title = one_line(title).strip() or "-"
    mail = parsed(title, body, html=body)
    subject = email.message_from_bytes(written(title))["Subject"]
    assert str(make_header(decode_header(subject))) == title
    lines = body.replace("\r\n", "\n").replace("\r", "\n")
    assert [part.get_content().replace("\r\n", "\n") for part in mail.iter_parts()] == [lines, lines]


def test_attachments_come_back_with_their_names():
    content = bytes(range(256)) * 40
    files = [
        Attachment('a "b".pdf', "application/pdf", content),
        Attachment("Rechnung März 請求.ics", "text/calendar; method=REQUEST", b"BEGIN\n"),
        Attachment("x\r\nBcc: eve@example.com", "text/plain\r\nBcc: eve@example.com", b""),
        Attachment("old.eml", "message/rfc822", b"Subject: hi\r\n"),
    ]
    mail = parsed(html="<p>Hi</p>", attachments=files)
    found = [(f.get_filename(), f.get_content_type(), f.get_payload(decode=True)) for f in mail.iter_attachments()]
    assert found == [
        ('a "b".pdf', "application/pdf", content),
        ("Rechnung März 請求.ics", "text/calendar", b"BEGIN\n"),
        ("x Bcc: eve@example.com", "application/octet-stream", b""),
        ("old.eml", "application/octet-stream", b"Subject: hi\r\n"),
    ]
    assert mail.get_body(["html"]).get_content() == "<p>Hi</p>"
