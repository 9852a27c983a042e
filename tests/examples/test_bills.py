import json
from pathlib import Path

import pytest

from tests.examples.programs import copy, shell
from tests.support.fakes.http import HttpRecorder

WATCH = "python watch.py bills.json"


def add_bill(number, date):
    bill = {"number": number, "date": date, "period": "Winter", "amount": "99.10 EUR", "link": "https://gas.example/b"}
    Path("bills.json").write_text(json.dumps([*json.loads(Path("bills.json").read_text()), bill]))


def test_the_bill_watcher_is_silent_at_first_and_then_tells_of_each_new_bill_once():
    copy("bills")
    with HttpRecorder() as receiver:
        shell(WATCH, NOTIFY_WEBHOOK_URL=receiver.url)
        assert receiver.received == []
        add_bill("G-103", "2027-01-04")
        assert "NOTIFY_WEBHOOK_URL" in shell(WATCH, NOTIFY_WEBHOOK_URL="htp:/typo").stderr
        add_bill("G-104", "2027-02-02")
        for _ in range(2):
            shell(WATCH, NOTIFY_WEBHOOK_URL=receiver.url)
    assert [[each.json["data"][field] for field in ("title", "body", "link")] for each in receiver.received] == [
        ["New bill: 99.10 EUR", f"For Winter, issued on {date}.", "https://gas.example/b"]
        for date in ("2027-01-04", "2027-02-02")
    ]


@pytest.mark.parametrize("database", ["bills.json", "bills.json/below-a-file.db", "mysql://nope"])
def test_a_broken_database_cannot_fail_the_scrape(database):
    copy("bills")
    done = shell(WATCH, TACTFUL_DATABASE=database)
    assert done.stdout == "scraped 2 bills\n"
    assert "was not checked" in done.stderr
