"""Presence from tabs, on a virtual clock."""

import pytest

from tactful import Tactful
from tactful.engine.personal import tabs

ONE, TWO = ("ada", "one"), ("ada", "two")


class Person:
    """Ada, whose first tab is open and visible."""

    def __init__(self, database_url):
        self.now = 1_800_000_000.0
        self.app = Tactful({}, database=database_url, clock=lambda: self.now)
        self.do = self.app.engine.write
        self.do(tabs.open_tabs, {ONE: True})

    def after(self, seconds):
        self.now += seconds
        self.do(tabs.expire_tabs)
        return self.app.get_recipient("ada").presence


@pytest.fixture
def ada(database_url):
    person = Person(database_url)
    with person.app:
        yield person


def test_a_reload_is_no_absence_and_closing_the_last_tab_ends_even_busy(ada):
    assert ada.after(tabs.LIFE - 1) == "online"
    assert ada.do(tabs.renew_tabs, {ONE}) == set()
    assert ada.after(tabs.LIFE - 1) == "online"
    ada.do(tabs.close_tabs, {ONE})
    assert ada.after(tabs.GRACE - 1) == "online"
    ada.do(tabs.open_tabs, {TWO: False})
    assert [ada.after(0), ada.after(tabs.GRACE)] == ["online", "away"]
    ada.app.set_presence("ada", "busy")
    ada.do(tabs.close_tabs, {TWO})
    assert [ada.after(tabs.GRACE - 1), ada.after(1)] == ["busy", "offline"]


def test_after_an_outage_of_any_length_a_page_has_time_to_reconnect(ada):
    assert [ada.after(3600), ada.after(tabs.TIME_TO_RECONNECT - 1)] == ["online", "online"]
    assert ada.do(tabs.renew_tabs, {ONE}) == {ONE}
    ada.do(tabs.open_tabs, {TWO: True})
    assert ada.after(tabs.LIFE - 1) == "online"
    assert [ada.after(1), ada.after(tabs.TIME_TO_RECONNECT)] == ["online", "offline"]


def test_busy_outlasts_a_dead_server_but_not_for_ever(ada):
    ada.app.set_presence("ada", "busy")
    assert [ada.after(tabs.LIFE), ada.after(300)] == ["busy", "busy"]
    ada.do(tabs.open_tabs, {TWO: True})
    assert [ada.after(tabs.GRACE), ada.after(tabs.LIFE)] == ["busy", "busy"]
    assert ada.after(tabs.TIME_TO_RECONNECT_IF_BUSY) == "offline"


def test_a_lost_tab_leaves_no_stand_in_beside_one_that_lives(ada):
    ada.after(tabs.LIFE - 1)
    ada.do(tabs.open_tabs, {TWO: False})
    assert ada.after(1) == "away"


def test_closing_a_tab_does_not_bring_back_an_erased_recipient(ada):
    ada.app.delete_recipient("ada")
    ada.do(tabs.close_tabs, {ONE})
    assert ada.app.get_recipient("ada") is None
