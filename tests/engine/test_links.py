import pytest

from tactful.content.email_text import text_part
from tests.support.world import World


@pytest.mark.parametrize(
    ("addresses", "is_linked"),
    [(None, True), ({"email": "eve@example.com"}, True), ({"email": "mistyped@example.com"}, False)],
)
def test_only_a_recipients_own_address_gets_the_link_to_their_preferences(addresses, is_linked):
    with World('server_url = "https://notify.example.com"') as app:
        app.notify("confirm", to="eve", addresses=addresses)
        [email] = [each for each in app.settle() if each.channel == "email"]
    assert ("/preferences/" in email.html, "/preferences/" in text_part(email)) == (is_linked, is_linked)
    assert email.unsubscribe_url


def test_a_mandatory_email_has_no_unsubscribe_link():
    with World(
        'server_url = "https://notify.example.com"\n[topics.code]\nmandatory = true\nchannels = ["email"]'
    ) as app:
        app.notify("code", to="eve")
        [email] = app.settle()
    assert "/preferences/" in email.html and email.unsubscribe_url is None and "/unsubscribe/" not in email.html
