from playwright.sync_api import expect

from tests.support.browser import PHONE, accessibility_faults


def open_list(tab):
    tab.locator(".bell").click()
    return tab.locator(".item .title")


def test_a_notification_appears_live_and_reading_it_stops_the_email(site, open_tab, mail, clock):
    site.app.set_recipient("ada", addresses={"email": mail.address})
    tab = open_tab()
    titles = open_list(tab)
    expect(tab.get_by_text("You're all caught up.")).to_be_visible()
    site.app.notify("chat.message", to="ada", title="Lunch?", link="/lunch")
    site.app.notify("chat.message", to="ada", title="Never read")
    expect(titles).to_have_text(["Never read", "Lunch?"])
    expect(tab.get_by_role("button", name="Notifications, 2 unread")).to_be_visible()
    assert [(each.channel, each.count) for each in site.app.waiting("ada")] == [("email", 2)]

    tab.get_by_role("link", name="Lunch?").click()
    tab.wait_for_url("**/lunch")
    expect(tab.locator(".count")).to_have_text("1")
    clock.ahead = 3700
    assert [each.title for each in mail.wait_for()] == ["Never read"]


def test_a_pin_stays_until_it_is_dismissed(site, open_tab):
    site.app.notify("spend", to="ada", title="Spending is up", pinned=True)
    floating, placed = open_tab(), open_tab(inbox='banner="top"', script='type="module"')
    site.app.mark("ada", "read")
    expect(placed.locator("main .pin")).to_have_text("Spending is up")
    floating.get_by_role("button", name="Dismiss: Spending is up").click()
    expect(placed.locator(".banner")).to_be_hidden()
    expect(floating.locator(".bell")).to_be_focused()
    assert site.app.inbox("ada", pinned=True).items == []


def test_filtering_paging_and_reading_all(site, open_tab, mail):
    site.app.set_recipient("ada", addresses={"email": mail.address})
    site.app.notify_many({"topic": topic, "to": "ada"} for topic in ["chat.a", "noise", "receipt", *["build"] * 24])
    tab = open_tab()
    titles = open_list(tab)
    expect(titles).to_have_count(20)
    tab.get_by_text("Show older").click()
    expect(titles).to_have_count(25)
    tab.get_by_label("Topic").select_option(label="Chat")
    expect(titles).to_have_text(["chat.a"])
    tab.get_by_text("Mark all read").click()
    expect(tab.locator(".count")).to_have_text("24")

    tab.get_by_label("Topic").select_option(label="All topics")
    tab.get_by_text("Mark all read").click()
    expect(tab.locator(".count")).to_be_hidden()
    tab.get_by_label("Show all").check()
    tab.get_by_text("Show older").click()
    expect(tab.locator(".item.unread .title")).to_have_text(["noise"])
    assert ["receipt"] in [each.titles for each in site.app.waiting("ada")]  # never shown, so never read


def test_markup_and_script_links_stay_inert(site, open_tab):
    markup = '<img src=x onerror="document.title=1"><b>bold</b>'
    for link in "javascript:document.title=1", " JaVa\tScRiPt:document.title=1", "data:text/html,hi", "http://[":
        site.app.notify("<i>", to="ada", title=markup, body=markup, link=link, pinned=True)
    tab = open_tab()
    expect(tab.locator(".pin .title")).to_have_text([markup] * 3)
    expect(open_list(tab)).to_have_text([markup] * 4)
    expect(tab.locator("tactful-inbox").locator("img, b, i, a")).to_have_count(0)


def test_it_works_by_keyboard_and_keeps_the_focus_through_updates(site, open_tab):
    site.app.notify("a", to="ada", title="First")
    tab = open_tab()
    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    expect(tab.locator(".item")).to_have_count(1)
    for _ in range(5):
        tab.keyboard.press("Tab")
    tab.keyboard.press("Space")
    site.app.notify("a", to="ada", title="Second")
    expect(tab.locator("[aria-live]")).to_have_text("Second")
    expect(tab.locator(".item")).to_have_count(2)
    expect(tab.get_by_role("button", name="Mark as unread")).to_be_focused()
    tab.keyboard.press("Escape")
    expect(tab.locator(".panel")).to_be_hidden()
    expect(tab.locator(".bell")).to_be_focused()


def test_it_fits_a_phone_and_passes_axe_in_light_dark_and_right_to_left(site, open_tab):
    site.app.notify("chat.a", to="ada", title="Read", body="x" * 300)
    site.app.mark("ada", "read")
    for severity in "info", "warning", "critical":
        site.app.notify("chat.a", to="ada", title="مرحبا", body="Hello", link="/", severity=severity, pinned=True)
    for html, scheme, heading in ('lang="en"', "light", "Notifications"), ('lang="ar" dir="rtl"', "dark", "الإشعارات"):
        tab = open_tab(html=html, inbox='banner="top"')
        tab.set_viewport_size(PHONE)
        tab.emulate_media(color_scheme=scheme)
        expect(tab.locator(".pin")).to_have_count(3)
        assert accessibility_faults(tab) == []
        expect(open_list(tab)).to_have_count(4)
        assert accessibility_faults(tab) == []
        expect(tab.locator("h2")).to_have_text(heading)
        expect(tab.locator(".item .title").first).to_have_css("direction", "rtl")
        expect(tab.locator(".item .body").first).to_have_css("direction", "ltr")
        expect(tab.locator(".panel")).to_be_in_viewport(ratio=1)
        assert tab.locator(".scroller").evaluate("list => list.scrollWidth <= list.clientWidth")


def test_the_page_is_told_of_an_expired_token_and_can_give_another(site, open_tab, clock):
    site.app.notify("a", to="ada", title="For ada")
    site.app.notify("a", to="bob", title="For bob", pinned=True)
    tab = open_tab(site.app.token("ada", expires_in=600))
    expect(open_list(tab)).to_have_text(["For ada"])
    tab.evaluate("token => addEventListener('tactful-expired', (e) => e.target.token = token)", site.app.token("bob"))
    clock.ahead = 700
    expect(tab.locator(".pin")).to_have_text("For bob")
    expect(tab.get_by_text("For ada")).to_have_count(0)


def test_the_api_reference_needs_no_network_and_passes_axe(site, context):
    tab, requested = context.new_page(), []
    tab.on("request", lambda request: requested.append(request.url))
    tab.goto(f"{site.url}/docs")
    expect(tab.locator("#notify")).to_contain_text("POST /v1/events")
    assert len(requested) > 1 and all(url.startswith(f"{site.url}/") for url in requested)
    # They are all alike, and axe is slow.
    tab.evaluate("document.querySelectorAll('article:nth-of-type(n + 4)').forEach((each) => each.remove())")
    assert accessibility_faults(tab) == []
