from tests.support.firefox import firefox
from tests.support.server import eventually


def test_a_whole_journey_in_two_tabs(site, page_url, clock, tmp_path):
    site.app.set_recipient("bob", name="Bob")
    with firefox(tmp_path) as open_tab:
        there, here = open_tab(page_url(html='lang="ar"')), open_tab(page_url(site.app.token("ada", expires_in=600)))
        renew = "addEventListener('tactful-expired', (event) => event.target.token = arguments[0])"
        here.run(renew, site.app.token("ada"))
        site.app.notify("a", to="ada", title="Spending is up", body="Long. " * 200, pinned=True)
        for actor in "eve", "kim", "bob":
            site.app.notify("chat.a", to="ada", title="Lunch?", link="/lunch", thread="lunch", actor=actor)
        there.expect(".banner:dir(rtl) .title", ["Spending is up"])
        there.click(".dismiss")
        here.expect(".pin", [])
        here.click(".bell")
        here.expect(".people", ["Bob and 2 others"])

        clock.ahead = 700
        here.click(".expand")
        here.expect(".expanded .title", ["Spending is up"])
        here.click(".item:last-child .archive")
        here.expect(".title", ["Lunch?"])
        site.stop()
        here.expect(".panel .notice", ["Reconnecting…"])
        site.start()
        here.expect(".panel .notice", [""])
        here.expect(".count", ["3"])
        here.click(".link")
        eventually(lambda: here.run("return location.pathname") == "/lunch")
        there.expect(".count", [])
    assert site.app.inbox("ada").unread == 0
