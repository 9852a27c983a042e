import re
from urllib.parse import unquote

from tactful.engine.console import search
from tests.server.pages.console_site import console_with, look, text_of

PHONES = {
    "sms": {
        "type": "twilio",
        "account_sid": "AC" + "0" * 32,
        "auth_token": "t",
        "sender": "+15550100",
        "url": "http://127.0.0.1:9",
    }
}
EMAIL = {"email": {"type": "smtp", "host": "mail.example", "sender": "hello@acme.example"}}


def found(site, text, **more):
    """The ids of the people that a search lists, or the page that it goes straight to."""
    answer = site.http.get("/console/find", params={"q": text, **more})
    if answer.is_redirect:
        return f"{answer.next_request.url.path.removeprefix('/console/')} {answer.next_request.url.params['id']}"
    text_of(answer)
    return [unquote(id) for id in re.findall(r'recipient\?id=([^"]+)', answer.text)]


def test_search_finds_what_support_staff_are_given(database_url):
    with console_with(database_url, channels=EMAIL | PHONES) as site:
        app = site.app
        app.set_recipient("cus_004711", name="Zoë O'Brien-Strauß", addresses={"email": "Zoe+shop@Example.org"})
        app.set_recipient("cus_004712", name="Ada Lovelace", addresses={"sms": "+4915112345678"})
        event = app.notify("order", to=["ada", "Guest-99"], key="order-17")
        task = app.submit("export")
        [message] = app.settle()
        zoe, lovelace = "recipient cus_004711", "recipient cus_004712"
        for text, expected in {
            "zoe+shop@example.org": zoe,
            " Zoë <ZOE+SHOP@example.org> ": zoe,
            "mailto:zoe+shop@example.org": zoe,
            "\u200bzoe+shop@example.org.": zoe,
            "zoe+shop@exa": ["cus_004711"],  # listed, since that is not her address
            "@example.org": zoe,
            "Zoe\u0308": zoe,
            "strauss zoë": zoe,
            "O'Brien": zoe,
            "4711": zoe,
            "cus_0047": ["cus_004711", "cus_004712"],
            "+49 (0)151 1234-5678": lovelace,
            "lovel ad": lovelace,
            "ada": ["ada", "cus_004712"],
            "Guest-99": "recipient Guest-99",
            "guest": "recipient Guest-99",
            "order-17": f"event {event.id}",
            event.id: f"event {event.id}",
            message.id: f"message {message.id}",
            task.id: f"task {task.id}",
            "nobody@example.org": [],
            "evt_0": [],
            "%": [],
        }.items():
            assert found(site, text) == expected, text
        app.report("email", "stranger@example.org", "bounced")
        assert "Suppressions Address Reason Channel Since Action stranger@" in look(
            site, "find", q="Stranger@example.org"
        )
        app.set_recipient("cus_004711", name="Zoë Meyer", addresses={"email": "zm@example.net"})
        assert found(site, "zoe+shop@example.org") == found(site, "strauss") == []


def test_among_many_a_search_is_bounded_and_says_what_it_left_out(site_on_each_database, monkeypatch):
    site = site_on_each_database
    for name in ("_CANDIDATES", "_TERMS_READ", "_IDS_READ"):
        monkeypatch.setattr(search, name, 5)
    for number in range(60):
        site.app.set_recipient(
            f"u{number:02}", name=f"{'Bob' if number < 30 else 'Eve'} {'Smith' if number > 28 else 'Li'}"
        )
    site.sign_in()
    assert len(found(site, "u")) == 50 and "There are more" in look(site, "find", q="u")
    assert found(site, "bob smith") == "recipient u29"
    assert found(site, "59") == [] and "Search through everyone" in look(site, "find", q="59")
    assert found(site, "59", thorough=1) == "recipient u59"
    assert found(site, "bo smi") == [] and "Search through everyone" in look(site, "find", q="bo smi")
    assert found(site, "bo smi", thorough=1) == "recipient u29"
