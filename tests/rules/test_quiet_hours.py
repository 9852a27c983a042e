from tests.support.world import DAY, clock, moment

NIGHT, MORNING = clock("22:00"), clock("08:00", 1)


def sleeper(world, toml="", **every_topic):
    w = world(toml, **every_topic)
    w.set_recipient("ada", quiet_hours="22:00-08:00")
    return w


def test_they_include_their_start_and_exclude_their_end(world):
    w = sleeper(world)
    w.at(NIGHT - 11).tell("evening")
    w.at(NIGHT - 5).tell("due at ten")
    w.at(MORNING - 5).tell("due at eight")
    assert w.got() == [(NIGHT - 6, "evening"), (MORNING, "due at ten"), (MORNING, "due at eight")]


def test_one_catch_up_per_channel_gathers_every_topic_and_thread(world):
    w = world("[topics.now]\nbatch = 0", group_by="thread", batch_max_items=1)
    w.set_recipient("eve", quiet_hours="12:00-14:00", timezone="Europe/Helsinki")
    w.at(clock("10:00")).tell("A", "eve", "now")
    w.at(clock("10:30")).tell("B", "eve", thread=1)
    w.at(clock("11:00")).tell("C", "eve", thread=2)
    assert w.got("eve") == w.got("eve", "email") == [(clock("12:00"), "A B C")]


def test_a_batch_that_outlasts_them_is_left_alone(world):
    w = sleeper(world, '[topics.slow]\nbatch = "12h"')
    w.at(NIGHT).tell("slow", topic="slow")
    w.tell("quick")
    assert w.got() == [(MORNING, "quick"), (clock("10:00", 1), "slow")]


def test_a_pause_that_ends_in_quiet_hours_runs_on_and_happens_once(world):
    w = sleeper(world)
    w.set_recipient("ada", quiet_until=moment(clock("23:00")))
    w.tell("A")
    w.at(DAY).tell("B")
    assert w.got() == [(MORNING, "A"), (DAY + 5, "B")]


def test_a_pause_that_outlasts_quiet_hours_holds_the_catch_up(world):
    w = sleeper(world)
    w.at(NIGHT).tell("A")
    w.at(NIGHT + 60).set_recipient("ada", quiet_until=moment(clock("12:00", 1)))
    w.at(clock("10:00", 1)).tell("B")
    assert w.got() == [(clock("12:00", 1), "A B")]


def test_the_catch_up_follows_the_hours_and_the_zone(world):
    w = world()
    for id in ("ada", "bob", "eve"):
        w.set_recipient(id, quiet_hours="22:00-08:00")
    w.at(NIGHT).tell("A", ["ada", "bob", "eve"])
    w.at(NIGHT + 60).set_recipient("ada", quiet_hours=None)
    w.set_recipient("bob", quiet_hours="22:00-06:30")
    w.set_recipient("eve", timezone="Asia/Tokyo")
    assert [w.got(id)[0][0] for id in ("ada", "bob", "eve")] == [NIGHT + 60, clock("06:30", 1), clock("23:00")]


def test_hours_set_while_a_batch_waits_catch_it(world):
    w = world(batch=100)
    w.tell("A")
    w.at(50).set_recipient("ada", quiet_hours="09:01-09:30")
    assert w.got() == [(clock("09:30"), "A")]


def test_items_drop_out_of_the_catch_up_or_move_to_a_digest(world):
    w = sleeper(world)
    w.at(NIGHT)
    for name in ("read", "cancelled", "muted", "digested", "kept"):
        w.tell(name, topic=name, key=name)
    w.at(NIGHT + 60).mark("ada", "read", topic="read")
    w.cancel("cancelled", "cancelled")
    w.set_preference("ada", topic="muted", enabled=False)
    w.set_preference("ada", topic="digested", digest="daily")
    assert sorted(w.got()) == [(MORNING, "digested"), (MORNING, "kept")]


def test_a_retry_waits_for_their_end_by_itself(world):
    w = sleeper(world, batch=0)
    w.outage("phone", moment(NIGHT))
    w.at(NIGHT - 1).tell("failed once")
    w.at(NIGHT + 60).tell("new")
    assert w.got() == [(MORNING, "failed once"), (MORNING, "new")]


def test_a_critical_retry_does_not_wait(world):
    w = sleeper(world)
    w.outage("phone", moment(NIGHT + 1))
    w.at(NIGHT).tell("fire", severity="critical")
    [(second, _)] = w.got()
    assert 4 <= second - NIGHT <= 6


def test_an_attachment_waits_for_their_end_alone(world):
    w = sleeper(world)
    w.at(NIGHT).tell("file", attachments=[{"filename": "a.txt", "content": b"a"}])
    w.at(NIGHT + 1).tell("plain")
    assert w.got() == [(MORNING, "file"), (MORNING, "plain")]
