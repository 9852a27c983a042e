"""Codes and reset links: sent alone, shown nowhere, and wiped."""

from tactful import Outcome
from tactful.engine.planning.wiping import wipe_spent
from tests.support.turns import HandWorker, tell
from tests.support.world import World, moment

CODE = "[topics.code]\nsensitive = true\n"
SECRET = "481516"


def is_stored(app):
    return any(
        SECRET in each for each in app.engine.read(lambda work: work.tx.column("SELECT content FROM tactful_events"))
    )


def test_it_goes_alone_to_no_inbox_and_no_copy_and_no_call_shows_it(world):
    w = world(CODE, copy_to="bob")
    w.set_recipient("ada", quiet_until=moment(60))
    event = w.tell(SECRET, topic="code", body=SECRET, data={"code": SECRET}, key="k")
    w.tell("plain", topic="code.other")
    w.advance(1)
    assert SECRET not in repr([w.explain(event), w.waiting("ada"), w.messages(), w.inbox("ada", include_hidden=True)])
    assert (sorted(w.got()), w.got("bob")) == ([(60, SECRET), (60, "plain")], [(5, "plain")])
    assert not is_stored(w)
    assert w.notify("code", to="ada", key="k").duplicate


def test_it_expires_after_fifteen_minutes_of_outage(world):
    w = world(CODE)
    w.outage("phone", moment(8 * 3600))
    event = w.tell(SECRET, topic="code")
    assert (w.got(), w.fate(event).reason, is_stored(w)) == ([], "expired", False)


def test_it_is_kept_for_as_long_as_a_fallback_can_follow(world):
    w = world(CODE + 'via.email = { fallback_for = "phone", fallback_after = 30 }')
    w.tell(SECRET, "eve", "code")
    assert is_stored(w.at(29))
    assert not is_stored(w.at(30))


def test_one_that_nobody_can_get_or_that_is_cancelled_is_wiped_at_once(world):
    w = world(CODE)
    w.tell(SECRET, "stranger", "code")
    w.tell(SECRET, topic="code", key="k", send_at=moment(100))
    w.cancel("code", "k")
    assert not is_stored(w.at(0))


def test_a_reply_that_quotes_it_is_not_kept_and_retry_leaves_it_failed(make, caplog):
    app = make(config={"topics": {"code": {"sensitive": True}}})
    tell(app, f"Your code is {SECRET}", topic="code")
    worker = HandWorker(app)
    worker.finish(worker.claim(), Outcome("failed", f"HTTP 400 for {SECRET}: 'Your code is {SECRET}'"))
    assert (app.retry(), is_stored(app)) == (0, False)
    assert app.messages().items[0].attempts[0].detail == "HTTP 400 for ***"
    assert SECRET not in caplog.text


def test_behind_a_paused_provider_it_is_wiped_when_it_expires(make, clock):
    app = make(config={"topics": {"code": {"sensitive": True}}})
    [receipt] = tell(app, SECRET, topic="code")
    worker = HandWorker(app)
    worker.finish(worker.claim(), Outcome("paused", retry_after=3600))
    clock.now += 900
    app.engine.write(wipe_spent)
    assert not is_stored(app)
    clock.now += 3600
    assert (worker.claim(), app.explain(receipt.id).fates[0].reason) == ([], "expired")


def test_on_sqlite_it_lies_beyond_its_rows_own_page_also_after_an_update(sqlite_url):
    """Only there does SQLite never leave a copy behind when it moves the row."""
    sql = "SELECT instr(content, ?) - page_size FROM tactful_events, pragma_page_size"
    with World(CODE, sqlite_url) as w:
        w.tell(SECRET, topic="code", key="k", send_at=moment(100))
        assert w.engine.read(lambda work: work.tx.value(sql, SECRET)) > 0
        w.update("code", "k", body="more")
        assert w.engine.read(lambda work: work.tx.value(sql, SECRET)) > 0
