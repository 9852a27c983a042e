import pytest
from playwright.sync_api import expect

from tests.server.inbox.steps import double_click, open_list, row

RECORD_CLICKS = """() => {
  window.clicked = [];
  addEventListener("click", (event) => clicked.push(event.composedPath().find((each) => each.matches?.("a, button"))
    ?.className ?? "something else"));
}"""


@pytest.fixture
def tables(tables):
    tables["topics"]["alert"] = {"escalate": [{"after": "15m", "to": "cy"}], "pinned": True}
    return tables


def test_the_second_click_reaches_neither_the_next_action_nor_the_page_beneath(site, open_tab):
    site.app.notify("alert", to="ada", title="Deploy failed", actions=[{"label": "Roll back", "link": "/roll-back"}])
    tab = open_tab()
    tab.evaluate(RECORD_CLICKS)
    for button in tab.locator(".pin .acknowledge"), tab.locator(".pin .dismiss"):
        double_click(button, between=expect(button).to_be_hidden)
    assert tab.evaluate("clicked") == ["action acknowledge", "round dismiss"]


def test_opening_a_thread_far_down_leaves_the_list_open(site, open_tab):
    for title in "Question", "Answer":
        site.app.notify("chat.room", to="ada", title=title, thread="lunch")
    for number in range(4):
        site.app.notify("chat.room", to="ada", title=f"Later {number}")
    tab = open_tab()
    titles = open_list(tab)
    row(tab, "Answer").locator(".thread").dblclick()
    expect(titles).to_have_text(["Answer", "Question"])
    expect(tab.get_by_role("dialog")).to_be_visible()
