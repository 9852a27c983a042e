"""Every route of the whole application, with each kind of wrong credential. A new route is private until listed."""

import re

import pytest
from starlette.routing import Mount

from tactful.engine.tokens import Tokens
from tests.support.server import bearer, client

ADA = "/v1/recipients/ada"
OPEN = {"/healthz", "/openapi.json", "/docs", "/inbox.js", "/inbox/{name}"}
TO_SIGN_IN = {("GET", "/"), ("GET", "/console/"), ("GET", "/console/login")}
OWN = {
    ("PATCH", "/v1/recipients/{id}"),
    ("POST", "/v1/recipients/{id}/addresses"),
    ("DELETE", "/v1/recipients/{id}/addresses"),
    ("GET", "/v1/recipients/{id}/preferences"),
    ("PATCH", "/v1/recipients/{id}/preferences"),
    ("PUT", "/v1/recipients/{id}/presence"),
    ("GET", "/v1/recipients/{id}/inbox"),
    ("POST", "/v1/recipients/{id}/mark"),
    ("GET", "/v1/recipients/{id}/stream"),
    ("PUT", "/v1/recipients/{id}/tabs/{tab}"),
    ("GET", "/v1/me"),
}


def routes_of(api):
    assert [route.path for route in api.routes if isinstance(route, Mount)] == ["/assets"]
    routes = [route for route in api.routes if not isinstance(route, Mount)]
    return {(method, route.path) for route in routes for method in route.methods - {"HEAD"}}


def walk(site, credential):
    """Offers it wherever a credential can go: header, path, cookie and form."""
    values = {"token": credential or "none", "name": "push.js"}
    headers = {"Cookie": f"tactful_console={credential}"} if credential else {}
    with client(site.url, credential) as http:
        for method, route in sorted(routes_of(site.api)):
            path = re.sub(r"{(\w+)}", lambda found: values.get(found[1], "ada"), route)
            form = {"key": credential or ""} if method == "POST" and not route.startswith("/v1") else None
            with http.stream(method, path, headers=headers, data=form) as response:
                if not route.endswith("/stream"):
                    assert b"only for ada" not in response.read() or (method, route) in OWN
                yield (method, route), response


@pytest.mark.parametrize("kind", ["none", "wrong", "another's", "expired", "expired link"])
def test_no_route_opens_to_a_wrong_credential(site, clock, kind):
    site.app.set_recipient("ada", name="only for ada")
    site.app.notify("a", to="ada", title="only for ada")
    credential = {
        "none": None,
        "wrong": site.key[:-1],
        "another's": site.app.token("bob"),
        "expired": site.app.token("ada", expires_in=60),
        "expired link": Tokens(site.app.engine).sign("preferences", "ada", 60),
    }[kind]
    clock.ahead = 62
    answers = {route: response.status_code for route, response in walk(site, credential)}
    assert len(answers) > 50
    expected = {("GET", path): 200 for path in OPEN} | dict.fromkeys(TO_SIGN_IN, 303)
    expected |= {("GET", "/v1/me"): 200} if kind == "another's" else {}
    assert {route: status for route, status in answers.items() if status not in (401, 403)} == expected
    assert site.app.inbox("ada").unread == 1 and site.app.get_recipient("ada").name


def test_a_token_opens_its_own_routes_and_no_others(site):
    answers = dict(walk(site, site.app.token("ada")))
    opened = {route for route, each in answers.items() if each.status_code not in (401, 403) and route[1] not in OPEN}
    assert opened == OWN | TO_SIGN_IN
    readable = {route for route, each in answers.items() if "access-control-allow-origin" in each.headers}
    assert readable == OWN | {("GET", "/inbox.js"), ("GET", "/inbox/{name}")}


def test_every_page_has_a_strict_content_security_policy(site):
    pages = [each for _, each in walk(site, None) if each.headers.get("content-type", "").startswith("text/html")]
    assert len(pages) > 15
    for page in pages:
        policy = page.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy, page.url


def test_a_link_in_an_email_is_no_bearer_token(site):
    link = Tokens(site.app.engine).sign("preferences", "ada", 60)
    assert site.http.get(f"{ADA}/inbox", headers=bearer(link)).status_code == 401


def test_a_token_sets_its_times_and_devices_but_no_other_address(site, push_service):
    site.app.set_recipient("ada", addresses={"email": "ada@example.com"})
    before = site.app.get_recipient("ada")
    with client(site.url, site.app.token("ada")) as http:
        for fields in [
            {"addresses": {"email": "eve@example.com"}},
            {"addresses": {"push": [], "hook": "https://eve.example/"}},
            {"addresses": None},
            {"groups": ["admins"], "timezone": "Asia/Tokyo"},
            {"name": "Eve"},
            {"locale": "de"},
        ]:
            assert http.patch(ADA, json=fields).status_code == 403
        assert http.patch(f"{ADA}?groups=admins").status_code == 403
        assert http.patch(ADA, json={"id": "bob", "timezone": "UTC"}).status_code == 422
        for method in "POST", "DELETE":
            for channel, address in ("email", "ada@example.com"), ("hook", "https://eve.example/"):
                refused = http.request(method, f"{ADA}/addresses", json={"channel": channel, "address": address})
                assert (refused.status_code, refused.json()["field"]) == (403, "channel")
        assert site.app.get_recipient("ada") == before

        assert http.patch(ADA, json={"timezone": "Asia/Tokyo", "quiet_hours": "22:00-08:00"}).status_code == 204
        http.post(f"{ADA}/addresses", json={"channel": "push", "address": push_service.address})
        assert http.get("/v1/me").json()["push"]["endpoints"] == [push_service.address["endpoint"]]
        assert site.app.get_recipient("ada").timezone == "Asia/Tokyo"


def test_a_browser_may_ask_only_for_what_a_token_can_do(site):
    with client(site.url) as http:
        assert http.options(ADA).headers["access-control-allow-methods"] == "PATCH"
        assert "access-control-allow-origin" not in http.options("/v1/events").headers
