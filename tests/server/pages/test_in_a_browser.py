import json
from pathlib import Path

import pytest
from fastapi import FastAPI
from playwright.sync_api import expect

from tactful.engine.templates import push
from tactful.server import create_app
from tests.server.pages.visitor import subscription
from tests.support.browser import DESKTOP, PHONE, accessibility_faults, chromium
from tests.support.server import serving_asgi

MARKUP = '"></title></textarea><img src=x onerror=alert(1)><script>alert(1)</script>'
TEMPLATE = "{% block title %}" + MARKUP + "{% endblock %}{% block body %}Shipped{% endblock %}"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


def sign_in(page, key):
    page.get_by_label("API key").fill(key)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def test_choosing_a_digest_without_javascript(site, browser):
    site.app.notify("chat.message", to="ada", title="Lunch?")
    site.app.advance()
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(site.url + site.link())
        page.get_by_role("group", name="Chat").get_by_label("Email").select_option("Daily digest")
        page.get_by_label("Time of day").fill("18:30")
        page.get_by_label("Time zone").select_option("Europe/Berlin")
        page.get_by_role("button", name="Save changes").click()
        expect(page.get_by_role("status")).to_contain_text("Saved")
        expect(page.get_by_role("listitem").filter(has_text="Email digest")).to_contain_text("today at 18:30")
    [digest] = site.app.settle()
    assert (digest.title, f"{digest.time:%H:%M}") == ("Daily digest: 1 new alert", "17:30")


def test_adding_this_browser(site, browser):
    """Only the browser's talk with its maker's push service is stood in for."""
    script = """
        const made = (applicationServerKey) => ({ ...%s, options: { applicationServerKey }, toJSON: () => (%s) });
        const kept = () => localStorage.pushKey ? made(new Uint8Array(JSON.parse(localStorage.pushKey)).buffer) : null;
        PushManager.prototype.getSubscription = async () => kept();
        PushManager.prototype.subscribe = async ({ applicationServerKey: key }) => {
            const bytes = typeof key === "string" ? Uint8Array.fromBase64(key, { alphabet: "base64url" }) : key;
            localStorage.pushKey = JSON.stringify([...new Uint8Array(bytes)]);
            return kept();
        };
    """
    address = subscription()
    with browser.new_context(permissions=["notifications"]) as context:
        context.add_init_script(script.replace("%s", json.dumps(address)))
        page = context.new_page()
        page.goto(site.url + site.link())
        page.get_by_role("button", name="Add this browser").click()
        expect(page.get_by_text("this browser", exact=True)).to_be_visible()
    assert site.app.get_recipient("ada").addresses["push"] == [address]


def test_retrying_from_a_console_that_is_mounted_under_a_prefix(site, browser):
    site.fail_an_email()
    host = FastAPI()
    host.mount("/tools/notify", create_app(site.app, worker=False))
    with serving_asgi(host) as url, browser.new_context() as context:
        page, asked = context.new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"{url}/tools/notify/")
        sign_in(page, site.key)
        page.get_by_role("link", name="See why, and retry").click()
        expect(page.get_by_role("row", name="Lost")).to_contain_text("simulated outage")
        page.get_by_role("button", name="Retry", exact=True).click()
        expect(page.get_by_role("status")).to_have_text("1 message put back in the queue.")
        assert [cookie["path"] for cookie in context.cookies()] == ["/tools/notify/console"]
        assert [each for each in asked if not each.startswith(f"{url}/tools/notify/")] == []
    assert [message.title for message in site.app.settle()] == ["Lost"]


@pytest.mark.parametrize(("viewport", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")])
def test_every_page_is_accessible_fits_and_keeps_markup_inert(site, browser, viewport, scheme):
    with browser.new_context(viewport=viewport, color_scheme=scheme) as context:
        page, complaints = context.new_page(), []
        page.on("dialog", lambda dialog: complaints.append(dialog.message) or dialog.dismiss())
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.on("console", lambda line: "Content Security" in line.text and complaints.append(line.text))

        def check(path, shows_markup=False):
            page.goto(site.url + path)
            assert (MARKUP in page.inner_text("main")) == shows_markup, path
            assert page.locator("img[onerror], main script, [href^='javascript' i]").count() == 0, path
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
            assert complaints == [], path
            if page.locator("iframe").count():  # axe would wait for it, since no script runs in there
                expect(page.frame_locator("iframe").locator("body")).to_contain_text(MARKUP)
                page.locator("iframe").evaluate("frame => frame.remove()")
            assert accessibility_faults(page) == [], path

        check("/console")
        sign_in(page, site.key)
        check("/console")
        site.fail_an_email(MARKUP)
        site.app.set_recipient("ada", name=MARKUP, addresses={"push": subscription()})
        site.app.set_preference("ada", thread=MARKUP, enabled=False)
        event = site.app.notify("chat.message", to=["ada", MARKUP], title=MARKUP, link="javascript:alert(1)")
        site.app.submit("export", key=MARKUP)
        site.app.advance()
        Path("templates/order").mkdir(parents=True)
        Path("templates/order/default.txt").write_text(TEMPLATE)
        push(site.app.engine)
        logs = "events", "messages", "failed", "tasks", "recipients", "templates"
        for path in (*logs, f"event?id={event.id}", "recipient?id=ada"):
            check(f"/console/{path}", shows_markup=True)
        check(site.link(), shows_markup=True)
        for path in ("/console", "/console/send", site.link("unsubscribe", ["ada", "email", ["chat.*"]])):
            check(path)
