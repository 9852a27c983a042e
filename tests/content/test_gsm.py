import pytest

from tests.content.drafts import composer, draft, item, template

# From the tables of 3GPP TS 23.038, section 6.2.1.
GSM = set(
    "@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞÆæßÉ !\"#¤%&'()*+,-./0123456789:;<=>?"
    "¡ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÑÜ§¿abcdefghijklmnopqrstuvwxyzäöñüà\f^{}\\[~]|€"
)
FILTERS = """{{ "2027-08-04T10:00Z"|datetime("full") }} {{ now|time }} {{ now|date }} {{ -1234567.5|number }}
{{ 0.5|percent }} {{ 12000|plural("#", "#") }} {{ ["A", "B"]|people }} {{ ["A", "B", "C"]|people }}
{% for currency in "EUR", "INR", "JPY", "PLN", "TRY", "CZK" %}{{ -1234.5|money(currency) }} {% endfor %}
<ul><li>a</li></ul>"""


@pytest.mark.parametrize("locale", ["en", "de", "de-CH", "es", "fr", "pt", "sv", "pl", "tr", "cs", "fi"])
def test_tactful_adds_nothing_outside_the_alphabet(tmp_path, locale):
    compose = composer(tmp_path, {"all/sms.html": template("T", FILTERS)}).compose
    listed = [item("A", "b")] * 102
    listed[0].ack_url = "https://n.example/ack"
    for items, digest in (listed, "hourly"), (listed, "daily"), (listed, None), ([item(topic="all")], None):
        message = compose(draft(*items, channel="sms", locale=locale, digest=digest, has_own_text=False))
        assert set(message.title + message.body + "".join(each.label for each in message.actions)) <= GSM


def test_users_text_and_other_scripts_stay_as_they_are(tmp_path):
    files = {"who/default.txt": template("{{ data.names|people }} — {{ 5|money('INR') }}")}
    compose = composer(tmp_path, files).compose
    assert compose(draft(item("• más…"), item("B"), channel="sms", locale="es")).body == "- • más…\n\n- B"
    assert compose(draft(item(topic="who", names=["Zoë", "{}"]), channel="sms")).title == "Zoë and {} — INR 5.00"
    assert compose(draft(item("A"), item("B"), channel="sms", locale="ar")).title == "تنبيهان جديدان"
