import hashlib
import json

import pytest
from itsdangerous import URLSafeSerializer

from tests.server.pages.visitor import fields_of, subscription, text_of

DEAD = "This link no longer works"


def as_released_first(site, purpose, subject, life=None):
    """A link as 0.1.0 signed it."""
    secret = site.app.engine.kept_secret("signing", lambda: "for this test")
    serializer = URLSafeSerializer(secret, purpose, signer_kwargs={"digest_method": hashlib.sha256})
    return f"/{purpose}/{serializer.dumps([subject, life and int(site.app.engine.now() + life)])}"


def old_links(site):
    return {
        "preferences": as_released_first(site, "preferences", "ada", 90 * 86400),
        "unsubscribe": as_released_first(site, "unsubscribe", ["ada", "email", ["chat.*"]]),
    }


@pytest.mark.parametrize("make", [lambda site: site.links("chat.room"), old_links], ids=["new", "old"])
def test_links_and_open_tabs_end_with_their_owner_also_if_the_id_is_used_again(site_on_each_database, make):
    site = site_on_each_database
    links = make(site)
    form = fields_of(site.http.get(links["preferences"]).text) | {"digest_at": "07:00", "chat.* via email": ""}
    site.app.delete_recipient("ada")
    for is_used_again in (False, True):
        if is_used_again:
            site.app.set_recipient("ada", name="Adele", addresses={"email": "ada@example.com"})
        before = site.app.get_recipient("ada")
        for link in links.values():
            posts = form, {"subscription": json.dumps(subscription())}, {"remove": "x"}, {"do": "undo"}
            for answer in (site.http.get(link), *(site.http.post(link, data=each) for each in posts)):
                assert (answer.status_code, DEAD in answer.text, "Adele" in answer.text) == (403, True, False)
        assert (site.app.get_recipient("ada"), site.app.get_preferences("ada")) == (before, [])
    assert "Adele" in site.http.get(site.links("chat.room")["preferences"]).text


@pytest.mark.parametrize("make", [lambda site: site.links("chat.room"), old_links], ids=["new", "old"])
def test_a_preferences_link_ends_when_its_address_is_no_longer_theirs(site, make):
    link = make(site)["preferences"]
    site.app.set_recipient("ada", addresses={"email": ["Ada <ADA@example.com>", "second@example.com"]})
    site.app.revoke_tokens("ada")
    assert site.http.get(link).status_code == 200
    site.app.remove_address("ada", "email", "ada@example.com")
    assert DEAD in site.http.get(link).text
    assert site.http.get(site.links("chat.room")["preferences"]).status_code == 200


def test_the_former_mailbox_cannot_unsubscribe_the_present_one(site):
    link = site.unsubscribe_link("chat.room")
    site.app.set_recipient("ada", addresses={"email": "right@example.com"})
    page = site.http.post(link, data={"do": "everything"})
    assert "You are unsubscribed" in page.text and "right@" not in page.text
    assert site.emailed("chat.room") == {"chat.room"}


def test_a_preferences_link_expires_and_an_unsubscribe_link_does_not(site):
    pairs = [site.links("chat.room"), old_links(site)]
    for wait, statuses in (("89d", (200, 200)), ("2d", (403, 200))):
        site.app.advance(wait)
        for links in pairs:
            assert tuple(site.http.get(links[kind]).status_code for kind in ("preferences", "unsubscribe")) == statuses


def test_links_of_the_first_release_work_and_do_not_show_the_whole_address(site):
    links = old_links(site)
    for link in links.values():
        assert "Your address a…@example.com" in text_of(site.http.get(link))
    site.http.post(links["unsubscribe"])
    site.choose({"news.* via email": "on"}, link=links["preferences"])
    assert site.emailed("chat.room", "chat.mention", "news.weekly") == {"chat.mention", "news.weekly"}
    site.http.post(as_released_first(site, "unsubscribe", ["ada", "email", ["*"]]))
    assert site.emailed("chat.mention", "news.weekly", "order") == set()


def test_an_old_link_does_not_bring_back_someone_who_was_erased_before_the_upgrade(site):
    assert site.http.post(as_released_first(site, "unsubscribe", ["gone", "email", ["*"]])).status_code == 403
    assert (site.app.get_recipient("gone"), site.app.get_preferences("gone")) == (None, [])


def test_a_link_that_is_cut_anywhere_or_altered_gets_a_page_with_its_styles(site):
    links = site.links("chat.room")
    crossed = (
        links["unsubscribe"].replace("unsubscribe", "preferences"),
        links["preferences"].replace("preferences", "unsubscribe"),
    )
    for link in links.values():
        cut = [link[:length] for length in (3, 12, 13, 14, 40, len(link) - 1)]
        for path in (*cut, *crossed, f"{link}/more/text", f"{link})."):
            page = site.http.get(path)
            assert page.status_code in (403, 404) and DEAD in page.text, path
            styles = page.text.split('rel="stylesheet" href="')[1].split('"')[0]
            assert page.url.join(styles).path == "/assets/base.css", path
    assert site.http.get("/v1/nothing").headers["content-type"] == "application/problem+json"
