import pytest

from tactful.content.email_text import text_part
from tests.content.drafts import composer, draft, item, template

AWKWARD = "Bob's Q&A <b> &lt;"
ESCAPED = "Bob&#39;s Q&amp;A &lt;b&gt; &amp;lt;"


@pytest.fixture
def email(tmp_path):
    def email(files, event=None, **fields):
        message = composer(tmp_path, files).compose(draft(event or item(AWKWARD), channel="email", **fields))
        assert message.note is None
        return message

    return email


def test_what_a_template_sees(tmp_path):
    body = "{{ recipient.name }} {{ params.shop }} {{ count }} {{ items|map(attribute='title')|join }}"
    body += " {{ data.items }} [{{ body }}] {{ 'yes' if data.absent else 'no' }} {{ recipient|list|join(',') }}"
    files = {"news/default.batch.txt": template("{{ actors|people }} commented", body)}
    topics = {"*": {"params": {"shop": "A"}, "via": {"hook": {"params": {"shop": "Acme"}}}}}
    events = [item(name[0], actor=name, items=7) for name in ("Ada", "Bob", "Ada", "Cy", "Di")]
    message = composer(tmp_path, files, topics=topics).compose(draft(*events))
    assert message.title == "Ada and 3 others commented"
    assert message.body == "Ada Acme 5 ABACD 7 [] no id,name,locale,timezone"


def test_a_text_template_is_literal_and_gets_the_default_design(email):
    message = email({"news/default.txt": template("\n  Re:\n  {{ title }}\n", "{{ title }}")})
    assert (message.title, message.body) == (f"Re: {AWKWARD}", AWKWARD)
    assert "Re: Bob's Q&amp;A &lt;b&gt; &amp;lt;</h1>" in message.html


def test_html_is_escaped_but_its_title_and_text_are_not(email):
    body = "<p>{{ title }}<br>\n  <a href='{{ link }}'>Pay</a></p><ul><li>a</li><li>b</li></ul>"
    event = item(AWKWARD, link="https://a.example/?a&b")
    message = email({"news/email.html": template("{{ title }}", body)}, event, unsubscribe_url="https://u/")
    assert message.title == AWKWARD
    assert text_part(message) == f"{AWKWARD}\nPay (https://a.example/?a&b)\n\n• a\n• b\n\nUnsubscribe: https://u/"
    assert f'class="own"><p>{ESCAPED}<br>' in message.html
    assert 'href="https://u/"' in message.html


def test_an_unsafe_link_does_not_reach_an_email_template(email):
    files = {"news/email.html": template("T", "[{{ link }}{{ items[0].link }}]")}
    assert email(files, item(link="javascript:alert(1)")).body == "[]"


def test_layouts_and_a_text_part(email):
    page = "<html><title>{% block title %}{% endblock %}</title>"
    page += "<body>{% block body %}{% endblock %}</body></html>"
    message = email(
        {
            "layouts/page.html": page,
            "layouts/page.txt": template("") + "-- {{ self.title() }}",
            "news/email.html": '{% extends "layouts/page.html" %}' + template("H", "<p>{{ title }}</p>"),
            "news/default.txt": '{% extends "layouts/page.txt" %}{% set x = 1 %}' + template("T{{ x }}", "a\n"),
        }
    )
    assert message.html == f"<html><title>H</title><body><p>{ESCAPED}</p></body></html>"
    assert (message.title, message.body) == ("H", "a\n-- T1")


def test_a_text_and_its_markup_share_a_language(email):
    files = {
        "news/email.html": template("Hello", "English"),
        "news/email.de.txt": template("Hallo", "Deutsch"),
    }
    message = email(files, locale="de")
    assert message.title == "Hallo"
    assert "English" not in message.html


def test_mjml(email):
    column = '<mj-text>{{ title }}</mj-text><mj-button href="{{ link }}">Pay</mj-button>'
    body = f"<mj-section><mj-column>{column}</mj-column></mj-section>"
    event = item(AWKWARD + "\x1b", link="https://a.example/?a&b")
    message = email({"news/email.mjml": template("T", body)}, event)
    assert message.html.startswith("<!doctype html>")
    assert ESCAPED in message.html
    assert 'href="https://a.example/?a&amp;b"' in message.html
    assert "googleapis" not in message.html
    assert message.body == f"{AWKWARD}\n\nPay (https://a.example/?a&b)"


def test_only_lines_of_statements_alone_vanish(email):
    body = "\n  {% for n in [1, 2] %}\n{{ n }}{% if n > 1 %}!{% endif %}\n  {% endfor %}\na{width:100%}\nend"
    assert email({"news/email.txt": template("T", body)}).body == "1\n2!\na{width:100%}\nend"
