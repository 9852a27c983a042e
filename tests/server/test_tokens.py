"""What a recipient's token covers, and when it ends."""

import pytest

from tests.support.server import bearer, client
from tests.support.streams import arrivals, following

ADA = "/v1/recipients/ada"


@pytest.fixture
def acme(site):
    with client(site.url, site.app.token("ada", tenant="acme")) as http:
        yield http


def notify_in_each_tenant(app):
    for tenant in "other", "acme", None:
        app.notify("a", to="ada", tenant=tenant, title=tenant or "none")


def test_a_tenants_token_sees_and_marks_only_its_items_and_those_of_none(site, acme, database_url):
    notify_in_each_tenant(site.app)
    assert acme.get("/v1/me").json()["tenant"] == "acme"
    page = acme.get(f"{ADA}/inbox").json()
    assert ([item["title"] for item in page["items"]], page["unread"]) == (["none", "acme"], 2)
    assert acme.get(f"{ADA}/inbox?tenant=acme").json() == page
    assert acme.get(f"{ADA}/inbox?tenant=other").status_code == 403
    assert acme.post(f"{ADA}/mark", json={"state": "read", "tenant": "other"}).status_code == 403

    hidden = site.app.inbox("ada").items[-1].id
    assert acme.post(f"{ADA}/mark", json={"state": "read", "ids": [hidden]}).json() == {"count": 0}
    assert acme.post(f"{ADA}/mark", json={"state": "read", "tenant": None}).json() == {"count": 2}
    assert [item.title for item in site.app.inbox("ada", unread=True).items] == ["other"]


def test_a_tenants_stream_has_only_its_items_and_those_of_none(site, acme):
    notify_in_each_tenant(site.app)
    site.app.inbox("ada")
    with following(site.http, cursor=0) as all, following(acme, cursor=0) as own:
        assert [each.data["item"]["title"] for each in arrivals(own, 2)] == ["acme", "none"]
        assert next(own).data["unread"] == 2
        assert len(arrivals(all, 3)) == 3
    assert acme.get(f"{ADA}/stream?tenant=other").status_code == 403


def test_a_tenants_token_changes_and_reads_only_that_tenants_rules(site, acme):
    site.app.set_preference("ada", topic="a", enabled=False)
    site.app.set_preference("ada", topic="b", enabled=False, tenant="other")
    assert acme.patch(f"{ADA}/preferences", json={"topic": "a", "enabled": True, "tenant": None}).status_code == 204
    assert acme.patch(f"{ADA}/preferences", json={"topic": "b", "enabled": True, "tenant": "other"}).status_code == 403
    rules = {(rule.tenant, rule.topic): rule.enabled for rule in site.app.get_preferences("ada")}
    assert rules == {(None, "a"): False, ("other", "b"): False, ("acme", "a"): True}
    assert [rule["tenant"] for rule in acme.get(f"{ADA}/preferences").json()] == ["acme"]


@pytest.mark.parametrize("ending", [f"{ADA}/token", ADA])
def test_a_token_and_its_stream_end_with_their_owner_or_when_revoked(site, ending, database_url):
    old, bobs = bearer(site.app.token("ada")), bearer(site.app.token("bob"))
    with following(site.http, headers=old, tab="one") as frames, following(site.http, "bob", bobs) as bobs_frames:
        next(frames)
        assert site.http.delete(ending).status_code == 204
        assert site.http.get(f"{ADA}/inbox", headers=old).status_code == 401
        site.app.notify("a", to=["ada", "bob"], title="For whoever has the id now")
        assert [frame for frame in frames if frame.name == "notification"] == []
        assert arrivals(bobs_frames, 1)
    assert site.http.get(f"{ADA}/inbox", headers=bearer(site.app.token("ada"))).json()["unread"] == 1


def test_an_old_token_or_open_tab_never_brings_back_an_erased_person(site, database_url):
    site.app.set_recipient("ada", name="Ada")
    with client(site.url, site.app.token("ada")) as http, following(http, tab="one") as frames:
        next(frames)
        site.app.delete_recipient("ada")
        for method, path, fields in [
            ("PATCH", "", {"timezone": "UTC"}),
            ("PATCH", "/preferences", {"enabled": False}),
            ("PUT", "/presence", {"status": "online"}),
            ("PUT", "/tabs/one", {"visible": False}),
            ("GET", "/stream?tab=two", None),
        ]:
            assert http.request(method, ADA + path, json=fields).status_code == 401
        list(frames)
    assert site.app.get_recipient("ada") is None


def test_a_request_that_was_begun_before_an_erasure_does_not_bring_the_person_back(site):
    def body():
        yield b" "
        assert site.http.get(f"{ADA}/inbox", headers=token).status_code == 200  # by now the head has been checked
        site.app.delete_recipient("ada")
        yield b'{"timezone": "UTC"}'

    token = bearer(site.app.token("ada"))
    assert site.http.patch(ADA, content=body(), headers=token).status_code == 401
    assert site.app.get_recipient("ada") is None
