import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from tactful.model.item import Action
from tactful.model.tenant import Tenant
from tests.content.drafts import composer, draft, item

CHROMIUM = shutil.which("chromium")


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")
def test_the_default_email_fits_a_phone_and_is_legible_in_light_and_dark(tmp_path):
    items = [
        item("x" * 200, "y" * 200, link="https://acme.example/1", severity=severity)
        for severity in ("warning", "critical")
    ]
    items[0].actions, items[0].ack_url = [Action("z" * 80, "https://acme.example/2")], "https://a.example/ack"
    items[1].body = "https://acme.example/" + "y" * 200
    fields = {"digest": "daily", "sender": "Acme <a@acme.example>", "unsubscribe_url": "https://a.example/"}
    fields["tenant"] = Tenant("t", name="n" * 100, color="#ffdd00")
    html = composer(tmp_path, {}).compose(draft(*items, channel="email", **fields)).html
    cards = []
    with sync_playwright() as playwright:
        arguments = ["--no-sandbox", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=arguments)
        for scheme in "light", "dark":
            page = browser.new_page(viewport={"width": 320, "height": 640}, color_scheme=scheme)
            page.set_content(html)
            assert page.evaluate("document.documentElement.scrollWidth") == 320
            assert Axe().run(page).response["violations"] == []
            cards.append(page.evaluate("getComputedStyle(document.querySelector('.card')).backgroundColor"))
    assert cards == ["rgb(255, 255, 255)", "rgb(28, 31, 39)"]
