"""Values as people write them."""

import re
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from email.utils import getaddresses
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tactful import InvalidInput
from tactful.config.channels.base import ChannelSettings
from tactful.model.calls import Notify, SetGroup, SetPreference, SetRecipient, SetSchedule
from tactful.model.calls.events import parse_position
from tactful.model.cron import next_time
from tactful.model.mailbox import parse_mailbox
from tactful.model.names import patterns_of
from tactful.model.times import as_datetime, parse_duration, parse_wall_time, parse_zone
from tactful.model.words import parse_locale

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


def parse_rate(value):
    return ChannelSettings.parse({"type": "any", "rate": value}).rate


def parse_quiet_hours(value):
    return SetRecipient.parse({"id": "ada", "quiet_hours": value}).quiet_hours


def first_time(cron):
    checked = SetSchedule.parse({"name": "a", "cron": cron, "call": {}}).cron
    return f"{as_datetime(next_time(checked, 'UTC', 0.0)):%a %d %b %H:%M}"


def mailbox(text):
    return str(parse_mailbox(text))


ACCEPTED = {
    parse_duration: {
        0: 0,
        1.5: 1.5,
        "90": 90,
        " 15m ": 900,
        "1H30M": 5400,
        "2 days 1h": 176400,
        "250ms": 0.25,
        timedelta(weeks=1): 604800,
    },
    parse_wall_time: {
        "8:05": "08:05",
        "24:00": "00:00",
        "12am": "00:00",
        "12:30 PM": "12:30",
        "9.15": "09:15",
        time(7, 30): "07:30",
    },
    parse_quiet_hours: {"22:00 - 8:00": "22:00-08:00", "10pm to 7am": "22:00-07:00", "20:00–24:00": "20:00-00:00"},
    parse_zone: {"utc": "UTC", " america/new york": "America/New_York"},
    parse_locale: {
        "DE": "de",
        "pt_br": "pt-BR",
        "zh-hant-tw": "zh-Hant-TW",
        "en_US.UTF-8": "en-US",
        "es-419": "es-419",
        "sr_RS@latin": "sr-Latn-RS",
        "de_DE.ISO-8859-15@euro": "de-DE",
        "th-TH-u-ca-buddhist": "th-TH",
        "ca-ES-valencia": "ca-ES",
        "zh-rTW": "zh-TW",
    },
    first_time: {
        "0 9 ? * Saturday-Sunday": "Sat 03 Jan 09:00",
        "0 9 2 September ?": "Wed 02 Sep 09:00",
        "*/60 * * * *": "Thu 01 Jan 01:00",
    },
    parse_rate: {"14/s": (14, 1), "100 / 5m": (100, 300), "3 per hour": (3, 3600)},
    mailbox: {
        " ada@example.com\n": "ada@example.com",
        "Doe, J <o'j+x@example.com>": '"Doe, J" <o\'j+x@example.com>',
        "Zoë <zoë@bücher.example>": "Zoë <zoë@bücher.example>",
    },
}
REFUSED = {
    parse_duration: ["", "soon", "-5s", "1h30", "1.5.5s", "6M", "1y", -1, True, float("nan"), 1e30, "9" * 999, None],
    parse_wall_time: ["8", 800, "24:01", "13pm", "8:5", "08:60", "08:00:30", "08:00Z"],
    parse_quiet_hours: ["22:00", "22-8", "08:00-08:00", "1:00-2:00-3:00", ["22:00", "08:00"]],
    parse_zone: ["", "Berlin", "+01:00", "localtime", "../../etc/passwd", 1],
    parse_locale: ["", "german", "de-", "de,en;q=0.8", "../de"],
    first_time: ["*/90 * * * *", "0 */36 * * *", "0 0 1-31/45 * *", "0 9 * * */14", "0 0 9 * * ?", "@reboot"],
    parse_rate: ["14", "0/s", "-1/s", "5/0s", "1/fortnight", "1/..s"],
    mailbox: [
        "ada",
        "@example.com",
        "a b@example.com",
        "a..b@example.com",
        "ada@",
        "a@example.com, b@example.com",
        "b@example.com, Ada <a@example.com>",
        "ada@example.com\nBcc: x@example.com",
        "a" * 65 + "@example.com",
    ],
    parse_position: ["", "2027-02-30", "2027-01-04T09:00", "4/1/2027", True, None, float("inf"), [1]],
}


@pytest.mark.parametrize("parse", ACCEPTED, ids=lambda parse: parse.__name__)
def test_ordinary_spellings_are_understood(parse):
    assert {given: parse(given) for given in ACCEPTED[parse]} == ACCEPTED[parse]


@pytest.mark.parametrize("parse", REFUSED, ids=lambda parse: parse.__name__)
def test_what_is_wrong_or_ambiguous_is_refused_in_a_short_line(parse):
    for value in REFUSED[parse]:
        with pytest.raises(ValueError, match=r"^.{10,200}$"):
            parse(value)


@pytest.mark.parametrize(
    ("text", "meant"),
    {
        "IST": ["Asia/Jerusalem", "Asia/Kolkata", "Europe/Dublin"],
        "BST": ["Europe/London"],
        "EDT": ["America/New_York"],
        "W. Europe Standard Time": ["Europe/Berlin"],
        "India Standard Time": ["Asia/Kolkata"],
        "(UTC+05:30) Chennai, Kolkata": ["Asia/Kolkata"],
        "São Paulo": ["America/Sao_Paulo"],
        "Asia/Berlin": ["Europe/Berlin"],
        "Germany": ["Europe/Berlin"],
        "Australia/Sidney": ["Australia/Sydney"],
        "Europe/Munich": [],
        "Portland": [],
        "XST": [],
    }.items(),
)
def test_the_hint_for_a_zone_goes_by_meaning(text, meant):
    assert sorted(zones_hinted(text)) == meant


@pytest.mark.parametrize(("text", "hours"), [("GMT+2", 2), ("utc-05:00", -5), ("+0530", 5.5), ("UTC −8", -8)])
def test_the_hint_for_an_offset_has_that_offset(text, hours):
    winter = datetime.now(UTC).replace(month=1, day=15)
    assert {winter.astimezone(ZoneInfo(zone)).utcoffset() for zone in zones_hinted(text)} == {timedelta(hours=hours)}


def zones_hinted(text):
    with pytest.raises(ValueError, match="is not a known time zone") as refused:
        parse_zone(text)
    return re.findall("'(.+?)'", str(refused.value))[1:]


@pytest.mark.parametrize("typed", ["é q", "e\u0301 q", "\ufeffé\xa0q\u200b", "\u202ae\xad\u0301 q\u202c"])
def test_groups_and_topics_that_look_alike_are_the_same(typed):
    event = Notify.parse({"topic": typed, "to": [f"group:{typed}", "\u200bgroup:é q"]})
    assert (event.topic, event.to) == ("é q", ["group:é q"])
    assert SetGroup.parse({"name": typed}).name == "é q"
    assert SetRecipient.parse({"id": "ada", "groups": [typed, "é q"]}).groups == ["é q"]
    assert SetPreference.parse({"id": "ada", "topic": f"{typed}.*"}).topic == "é q.*"


def test_ids_keys_threads_and_joiners_stay_exact():
    exact, persian = "e\u0301\u200b", "می\u200cروم"
    event = Notify.parse({"topic": persian, "to": exact, "key": exact, "thread": exact})
    assert (event.topic, event.to, event.key, event.thread) == (persian, [exact], exact, exact)


@pytest.mark.parametrize("to", ["group:", "group:\u200b", "group: a", "group:a\xa0", " ada", "a\x85b", ["ada", ""]])
def test_an_audience_with_an_empty_or_padded_name_is_refused(to):
    with pytest.raises(InvalidInput, match=r"^to: "):
        Notify.parse({"topic": "a", "to": to})


def test_a_position_is_the_same_however_it_is_written():
    days = ["2027-01-04", date(2027, 1, 4), "2027-01-04T01:00:00+01:00", datetime(2027, 1, 4, tzinfo=UTC)]
    assert len({parse_position(each) for each in days}) == 1
    assert {parse_position(each) for each in (10, 10.0, " 10.00", Decimal(10))} == {("number", 10)}


def test_patterns_run_from_the_name_to_everything():
    assert patterns_of("a.b.c") == ("a.b.c", "a.b.*", "a.*", "*")
    assert patterns_of("a.*") == ("a.*", "*")


PIECES = '0 1 9 12 24 59 2027 . : - _ / + @ < > " , ; \\ m h s T Z am per de US ada é ٣ \n \x00 \ud800'
garble = st.lists(st.sampled_from([*PIECES.split(" "), " "]), max_size=9).map("".join)


@seeded
@given(garble | st.text(max_size=20) | st.integers() | st.floats())
def test_garble_is_refused_cleanly_or_parsed_for_good(value):
    for parse in (
        parse_duration,
        parse_wall_time,
        parse_quiet_hours,
        parse_zone,
        parse_locale,
        parse_rate,
        parse_position,
    ):
        try:
            parsed = parse(value)
        except ValueError as error:
            assert type(error) in (ValueError, InvalidInput)
            assert str(error).isprintable()
        else:
            assert parse in (parse_rate, parse_position) or parse(parsed) == parsed


@seeded
@given(garble, st.sampled_from(["ada", "é"]) | garble, st.just("example.com") | garble)
def test_an_accepted_mailbox_is_one_address_on_one_line(name, local, domain):
    try:
        parsed = parse_mailbox(f"{name} <{local}@{domain}>")
    except ValueError as error:
        assert str(error).endswith("is not an email address")
    else:
        assert [address for _, address in getaddresses([str(parsed)])] == [parsed.addr_spec]
        assert not re.search("[\r\n\x00]", str(parsed))


@seeded
@given(st.integers(0, 999), st.integers(0, 99), st.integers(0, 999), st.integers(0, 999))
def test_the_parts_of_a_duration_add_up(days, hours, minutes, seconds):
    expected = timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds).total_seconds()
    assert parse_duration(f"{days}d{hours}h {minutes} min {seconds}s") == expected
