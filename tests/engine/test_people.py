import sqlite3
from contextlib import closing

import pytest

from tactful import InvalidInput
from tests.support.world import World, moment


def test_only_the_fields_given_change_and_none_clears_one(world):
    w = world()
    w.set_recipient(7, name="Kim", locale="pt_br", timezone="europe/berlin", groups=["b", "group:a"], digest_at="9am")
    w.set_recipient("7", name=None, quiet_hours="10pm – 7:30", quiet_until=moment(5), digest_day="Fri")
    kim = w.get_recipient(7)
    assert (kim.name, kim.locale, kim.timezone, kim.groups) == (None, "pt-BR", "Europe/Berlin", ["a", "b"])
    assert (kim.quiet_hours, kim.quiet_until, kim.digest_at, kim.digest_day) == (
        "22:00-07:30",
        moment(5),
        "09:00",
        "friday",
    )


def test_groups_are_replaced_by_a_profile_and_changed_by_set_group(world):
    w = world()
    w.set_group("old", add=["ada", "bob", "new"])
    w.set_group("old", add="bob", remove=["new", "stranger"])
    w.set_recipient("ada", groups="team")
    assert (w.get_recipient("ada").groups, w.get_recipient("bob").groups) == (["team"], ["old"])
    w.set_recipient("ada", groups=None)
    assert (w.get_recipient("ada").groups, w.get_recipient("new")) == ([], None)


def test_addresses_replace_only_the_channels_named(world):
    w = world()
    w.set_recipient("eve", addresses={"phone": ["one", "two", "one"]})
    assert w.get_recipient("eve").addresses == {"phone": ["one", "two"], "email": ["eve@example.com"]}
    w.set_recipient("eve", addresses={"phone": None})
    w.add_address("eve", "email", "Eve <EVE@example.com>")
    w.add_address("eve", "email", "work@example.com")
    assert w.get_recipient("eve").addresses == {"email": ["Eve <EVE@example.com>", "work@example.com"]}
    w.remove_address("eve", "email", "eve@example.com")
    w.remove_address("eve", "email", "never@example.com")
    assert w.get_recipient("eve").addresses == {"email": ["work@example.com"]}
    w.set_recipient("eve", addresses=None)
    assert w.get_recipient("eve").addresses == {}


def test_a_waiting_message_goes_to_the_addresses_of_its_moment(world):
    w = world()
    event = w.tell("A", ["ada", "eve"])
    w.at(1).remove_address("ada", "phone", "ada")
    w.set_recipient("eve", addresses={"email": "new@example.com"})
    assert (w.got(), w.fate(event).reason) == ([], "no_address")
    assert [each.address for each in w.fate(event, "eve", "email").attempts] == ["new@example.com"]


def test_an_events_address_serves_that_event_and_that_recipient_alone(world):
    w = world(copy_to="eve")
    invite = w.tell("invite", "guest", addresses={"email": "guest@example.com"})
    w.tell("plain", "guest")
    assert (w.got("guest", "email"), w.get_recipient("guest")) == ([(0, "invite")], None)
    assert [(each.recipient, each.channel) for each in w.explain(invite).fates] == [("guest", "email")]
    assert w.fate(invite, "guest", "email").attempts[0].address == "guest@example.com"
    assert (w.titles("guest"), w.titles("eve")) == (["plain"], ["plain"])


def test_a_message_is_worded_in_their_locale(world):
    w = world()
    w.set_recipient("ada", locale="de")
    for title in "AB":
        w.tell(title, ["ada", "bob"])
    titles = {each.recipient: each.title for each in w.settle()}
    assert (titles["bob"], titles["ada"][:6]) == ("2 new alerts", "2 neue")


def test_a_hundred_addresses_are_the_most(world):
    w = world()
    w.set_recipient("ada", addresses={"phone": [f"t{number}" for number in range(100)]})
    with pytest.raises(InvalidInput, match="address: ada has 100"):
        w.add_address("ada", "phone", "more")


def test_a_heartbeat_that_repeats_the_status_writes_nothing_and_takes_no_lock(sqlite_url):
    with World(database=sqlite_url) as w, closing(sqlite3.connect(sqlite_url[10:], isolation_level=None)) as other:
        w.at(0).set_presence("ada", "away")
        other.execute("BEGIN IMMEDIATE")  # any write would now fail as busy
        w.at(60).set_presence("ada", "away")
        w.set_presence("stranger", "offline")
        other.execute("ROLLBACK")
        assert (w.get_recipient("ada").presence, w.get_recipient("stranger")) == ("away", None)


def test_a_heartbeat_leaves_the_row_as_it_was_on_postgresql(postgres_url):
    with World(database=postgres_url) as w, pytest.importorskip("psycopg").connect(postgres_url) as other:

        def versions_after(status):
            w.set_presence("ada", status)
            return other.execute("SELECT xmin, xmax FROM tactful_recipients WHERE id = 'ada'").fetchall()

        assert versions_after("away") == versions_after("away") != versions_after("online")


def test_removing_a_push_subscription_by_its_endpoint_can_be_repeated(world):
    app = world('[channels.push]\ntype = "webpush"\nsubject = "mailto:ops@example.com"')
    app.remove_address("ada", "push", "https://push.example.com/long-gone")
    assert app.get_recipient("ada").addresses == {"phone": ["ada"]}
