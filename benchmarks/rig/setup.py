"""Tactful as the benchmarks set it up: the defaults, with one channel and no batching."""

import json
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from benchmarks.workload import CONTACT, SECRET, SENDER, TOPIC, Heat, mailbox, subscription
from tactful import Tactful
from tactful.engine import templates
from tactful.model.calls import SetRecipient

TACTFUL = Path(sys.executable).with_name("tactful")
DIGESTED = "news"
TEMPLATE = """\
{% block title %}Order {{ data.number }} is on its way{% endblock %}
{% block body %}
Your parcel, worth {{ data.total|money("EUR") }}, left our warehouse today and should reach you within three days.
{% endblock %}
"""


def channel_table(channel: str, port: int) -> dict[str, Any]:
    return {
        "webhook": {"type": "webhook", "url": f"http://127.0.0.1:{port}/", "secret": SECRET},
        "email": {"type": "smtp", "host": "127.0.0.1", "port": port, "security": "none", "sender": SENDER},
        "push": {"type": "webpush", "subject": CONTACT, "allow_private": True},
    }[channel]


def configure(folder: Path, database: str, port: int, channel: str = "webhook", **more: Any) -> Tactful:
    """Writes `tactful.toml` for the commands that will run in this folder."""
    topics = {
        "*": {"batch": 0, "channels": ["inbox", channel]},
        DIGESTED: {"digest": "weekly"},
        **more.pop("topics", {}),
    }
    tables = {"database": database, "channels": {channel: channel_table(channel, port)}, "topics": topics, **more}
    (folder / "tactful.toml").write_text("".join(_toml(tables)))
    app = Tactful(folder / "tactful.toml", database=database)
    app.expects_worker = False
    app.engine.database.prepare()
    return app


def app_for(heat: Heat) -> Tactful:
    app = configure(Path(heat.folder), heat.database, heat.port, heat.job.channel)
    if heat.job.templated:
        (folder := app.settings.templates / TOPIC).mkdir(parents=True, exist_ok=True)
        (folder / "email.txt").write_text(TEMPLATE)
        templates.push(app.engine)
    return app


def address_of(heat: Heat, id: str) -> Any:
    return mailbox(id) if heat.job.channel == "email" else subscription(heat.url, id)


def enrol(app: Tactful, people: Iterable[Mapping[str, Any]]) -> None:
    app.perform_all([SetRecipient.parse(each) for each in people])


def _toml(table: Mapping[str, Any], prefix: str = "") -> Iterable[str]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _toml(value, f'{prefix}"{key}".')
        else:
            yield f'{prefix}"{key}" = {json.dumps(value)}\n'
