from dataclasses import asdict

from tests.support.world import moment


def test_an_item_has_the_events_fields_with_its_link_completed(world):
    w = world('app_url = "https://acme.example"')
    fields = {"key": "k", "thread": "t", "body": "b", "severity": "warning", "actor": "bob", "data": {"n": [1]}}
    w.notify("orders", to="ada", link="/orders/1", **fields)
    w.at(9).mark("ada", "read")
    [item] = w.inbox("ada").items
    added = {"topic": "orders", "title": "orders", "link": "https://acme.example/orders/1", "pinned": False}
    assert asdict(item).items() >= (fields | added | {"created_at": moment(0), "read_at": moment(9)}).items()
    assert w.sent[0].items[0].id == item.id


def test_pages_run_newest_first_and_news_does_not_shift_them(world):
    w = world()
    for title in "ABCD":
        w.tell(title)
    first = w.inbox("ada", limit=2)
    w.tell("E")
    second = w.inbox("ada", limit=2, cursor=first.cursor)
    assert [item.title for item in first.items + second.items] == list("DCBA")
    assert (first.unread, second.unread, second.cursor) == (4, 5, None)


def test_marks_are_narrowed_by_all_that_they_name(world):
    w = world()
    w.tell("A", ["ada", "bob"], "chat.a", thread=1)
    w.tell("B", topic="chat.b", thread=2, key="k")
    w.tell("C", topic="chatter", thread=1, key="k")
    receipt = w.tell("D")
    newest = w.inbox("ada").items[0].id
    cases = [
        ({"thread": 1}, "CA"),
        ({"topic": "chat.*"}, "BA"),
        ({"topic": "chat.*", "thread": 1}, "A"),
        ({"key": "k"}, "CB"),
        ({"ids": [newest, "999999", "junk"]}, "D"),
        ({"ids": receipt}, "D"),
        ({"ids": []}, ""),
        ({"ids": w.inbox("bob").items[0].id}, ""),
        ({}, "DCBA"),
    ]
    for narrowing, expected in cases:
        assert w.mark("ada", "read", **narrowing) == len(expected)
        assert w.titles(unread=False) == list(expected)
        assert w.mark("ada", "unread") == len(expected)
    assert w.inbox("bob").unread == 1


def test_a_read_covers_what_was_accepted_before_it_and_nothing_after(world):
    w = world()
    w.set_group("team", add=["ada", "bob"])
    w.tell("before", "group:team", thread="t")
    w.tell("elsewhere", thread="u")
    w.mark("ada", "read", thread="t")
    w.tell("after", thread="t")
    assert (w.got(), w.got("bob")) == ([(5, "elsewhere after")], [(5, "before")])


def test_unread_does_not_bring_a_message_back_and_pins_do_not_stop_one(world):
    w = world()
    w.tell("A", key="a")
    w.tell("B", key="b", pinned=True)
    for state, key in ("read", "a"), ("unread", "a"), ("dismissed", "b"):
        w.mark("ada", state, key=key)
    assert (w.got(), w.inbox("ada").unread) == ([(5, "B")], 2)


def test_pinned_lasts_through_a_read_until_dismissed(world):
    w = world("[topics.alarm]\npinned = true")
    w.tell("by topic", topic="alarm", key=1)
    w.tell("opted out", topic="alarm", pinned=False)
    w.tell("by event", pinned=True)
    w.tell("by mark", key=2)
    w.mark("ada", "pinned", key=2)
    w.mark("ada", "read")
    assert w.titles(pinned=True) == ["by mark", "by event", "by topic"]
    w.mark("ada", "dismissed", key=1)
    assert w.titles(pinned=False) == ["opted out", "by topic"]


def test_a_hidden_topic_is_sent_but_neither_listed_nor_counted(world):
    w = world('[topics."log.*"]\nhidden = true')
    w.tell("hidden", topic="log.in")
    w.tell("shown")
    assert (w.titles(), w.inbox("ada", include_hidden=True).unread) == (["shown"], 1)
    assert w.titles(include_hidden=True, topic="log.*") == ["hidden"]
    assert w.got() == [(5, "hidden shown")]


def test_the_inbox_is_a_channel_that_can_be_left_out_or_muted(world):
    w = world('[topics.code]\nchannels = ["phone"]')
    w.set_preference("ada", topic="ads", channel="inbox", enabled=False)
    w.tell("code", topic="code")
    w.tell("ad", topic="ads")
    w.tell("read", topic="code", key="k")
    w.mark("ada", "read", key="k")
    assert (w.titles(include_hidden=True), w.inbox("ada").unread, w.got()) == ([], 0, [(5, "code ad")])
