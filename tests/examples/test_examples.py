"""Each example, copied and run as its README says."""

import asyncio
import json
import os
import runpy
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from tests.support.browser import chromium
from tests.support.fakes.http import HttpRecorder
from tests.support.server import eventually, serving_asgi

EXAMPLES = Path(__file__).parents[2] / "examples"
BROKER = os.environ.get("TACTFUL_TEST_AMQP", "amqp://guest:guest@127.0.0.1:5672/")


def copy(name):
    shutil.copytree(EXAMPLES / name, ".", dirs_exist_ok=True)


def python(*arguments, **environment):
    done = subprocess.run([sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def add_bill(number, date):
    bill = {"number": number, "date": date, "period": "Winter", "amount": "99.10 EUR", "link": "https://gas.example/b"}
    Path("bills.json").write_text(json.dumps([*json.loads(Path("bills.json").read_text()), bill]))


def test_the_bill_watcher_is_silent_at_first_and_then_tells_of_each_new_bill_once():
    copy("bills")
    with HttpRecorder() as receiver:
        python("watch.py", "bills.json", NOTIFY_WEBHOOK_URL=receiver.url)
        assert receiver.received == []
        add_bill("G-103", "2027-01-04")
        assert "NOTIFY_WEBHOOK_URL" in python("watch.py", "bills.json", NOTIFY_WEBHOOK_URL="htp:/typo").stderr
        add_bill("G-104", "2027-02-02")
        for _ in range(2):
            python("watch.py", "bills.json", NOTIFY_WEBHOOK_URL=receiver.url)
    assert [[each.json["data"][field] for field in ("title", "body", "link")] for each in receiver.received] == [
        ["New bill: 99.10 EUR", f"For Winter, issued on {date}.", "https://gas.example/b"]
        for date in ("2027-01-04", "2027-02-02")
    ]


@pytest.mark.parametrize("database", ["bills.json", "bills.json/below-a-file.db", "mysql://nope"])
def test_a_broken_database_cannot_fail_the_scrape(database):
    copy("bills")
    done = python("watch.py", "bills.json", TACTFUL_DATABASE=database)
    assert done.stdout == "scraped 2 bills\n"
    assert "was not checked" in done.stderr


def test_spending_alerts():
    copy("spending")
    assert python("alerts.py").stdout.splitlines() == [
        "09:00:05 push to ada: 3 new alerts",
        "10:00:08 push to ada: 2 new alerts",
        "10:00:08 email to admin: Unusual: 900 EUR at Jeweller",
        "ada's inbox: ['Unusual: 900 EUR at Jeweller']",
    ]


def test_the_chat_shows_a_mention_live_and_keeps_a_rooms_setting():
    copy("chat")
    chat = runpy.run_path(str(Path("chat.py").absolute()))
    with chat["app"] as app, serving_asgi(chat["site"]) as url, chromium() as browser:
        ada, bob = (browser.new_context().new_page() for _ in range(2))
        bob.goto(f"{url}/?as=bob&room=ops")
        bob.get_by_label("Tell me about").select_option("mentions")
        with bob.expect_navigation():
            bob.get_by_role("button", name="Save").click()
        eventually(lambda: app.get_recipient("bob").presence == "online")
        ada.goto(f"{url}/?as=ada&room=ops")
        for text in ("deploying now", "@bob please watch"):
            ada.get_by_label("ada says").fill(text)
            with ada.expect_navigation():
                ada.get_by_role("button", name="Send").click()
        eventually(lambda: bob.evaluate("document.querySelector('tactful-inbox').unread") == 1)
        assert [item.body for item in app.inbox("bob").items] == ["@bob please watch"]
        assert (app.inbox("eve").unread, app.inbox("ada").unread) == (2, 0)


def test_the_django_shops_own_test_passes():
    copy("django_shop")
    assert "1 passed" in python("-m", "pytest", "-q", "-p", "no:schemathesis").stdout


async def test_a_report_requested_over_rabbitmq_ends_in_an_email_and_an_sms():
    aio_pika = pytest.importorskip("aio_pika")
    try:
        connection = await aio_pika.connect(BROKER, timeout=10)
    except OSError:
        pytest.skip("no RabbitMQ answers; set TACTFUL_TEST_AMQP")
    copy("report")
    queue = f"tactful-test-{uuid.uuid4().hex}"
    for file in map(Path, ("tactful.toml", "request.py")):
        file.write_text(file.read_text().replace("tactful-reports", queue))
    python("-m", "tactful", "templates", "push", AMQP_URL=BROKER)
    command = sys.executable, "-m", "tactful", "worker", "--app", "reports:app"
    worker = await asyncio.create_subprocess_exec(
        *command, env=os.environ | {"AMQP_URL": BROKER}, stdout=subprocess.PIPE
    )
    async with connection:
        try:
            python("request.py", AMQP_URL=BROKER)
            lines = [(await asyncio.wait_for(worker.stdout.readline(), 60)).decode().strip() for _ in range(2)]
        finally:
            worker.terminate()
            await worker.wait()
            channel = await connection.channel()
            for name in (queue, f"{queue}.dead"):
                await channel.queue_delete(name)
    assert sorted(lines) == [
        "email to ada@acme.example: Your 2026-12 report is ready | Hello Ada, sales came to €1,234.50.",
        "sms to +15550100123: Bericht 2026-12 | Umsatz: 1.234,50\u00a0€",
    ]
