"""django-post-office on PostgreSQL, in large batches, sending the HTML that Tactful would."""

import logging
import time
from pathlib import Path

import django
from django import db
from django.conf import settings
from django.core.management import call_command
from psycopg.conninfo import conninfo_to_dict

from benchmarks.contenders.protocol import Calls, make_calls_on_request, read_arguments
from benchmarks.workload import SENDER, chunks, event, mailbox

trial, role = read_arguments()
connection = conninfo_to_dict(trial.database)
settings.configure(
    INSTALLED_APPS=["post_office"],
    DATABASES={
        "default": {"ENGINE": "django.db.backends.postgresql", "NAME": connection.pop("dbname"), "OPTIONS": connection}
    },
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
    EMAIL_HOST="127.0.0.1",
    EMAIL_PORT=trial.port,
    POST_OFFICE={"BATCH_SIZE": 1_000, "LOG_LEVEL": 1, "THREADS_PER_PROCESS": 8 if trial.job.delay else 2},
)
django.setup()
logging.disable(logging.INFO)

from post_office import mail  # noqa: E402 - its models need the settings


def prepare(people: range) -> Calls:
    html = Path(__file__).parents[1].joinpath("results", "email.html").read_text()
    emails = [
        {
            "recipients": [mailbox(each["to"])],
            "sender": SENDER,
            "subject": each["title"],
            "message": f"{each['body']}\n\n{each['link']}",
            "html_message": html,
        }
        for each in map(event, people)
    ]
    return lambda: [mail.send_many(some) for some in chunks(emails)]


if role == "work":
    while True:
        if any(mail.send_queued(trial.processes)):
            db.connection.close()  # as its own command does, since its forked senders have closed it
        else:
            time.sleep(0.05)
else:
    call_command("migrate", verbosity=0)
    make_calls_on_request(prepare, workers=1)
