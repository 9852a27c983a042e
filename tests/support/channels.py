"""Opening one channel, and sending on it as the engine does."""

from contextlib import asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path

from tactful.channels import ChannelContext, open_channel
from tactful.config.channels import settings_class
from tactful.model.item import Item
from tactful.model.message import Message

NOW = datetime(2027, 1, 4, 9, tzinfo=UTC)


def message(title="New bill", body="84.20 EUR", **fields):
    item = Item("n_1", "bill.new", None, None, title, body, fields.get("link"), "info", None, {"n": 1}, NOW)
    usual = {"id": "msg_1", "recipient": "ada", "channel": "out", "link": None, "items": [item], "time": NOW}
    return Message(title=title, body=body, **usual | fields)


def settings_of(table, folder=None):
    return settings_class(table).from_table(table, folder or Path.cwd())


def context(kept=None, server_url=None):
    kept = {} if kept is None else kept
    return ChannelContext("out", "https://acme.example", server_url, lambda name, make: kept.setdefault(name, make()))


@asynccontextmanager
async def opened(table, kept=None, server_url=None):
    channel = open_channel(settings_of(table), context(kept, server_url))
    try:
        yield channel
    finally:
        await channel.close()


async def send(channel, address, *words, **fields):
    return await channel.send(channel.fit(message(*words, **fields)), channel.settings.parse_address(address))


async def deliver(fake, *words, table=None, **fields):
    """Sends one message to a fake, and returns what arrived."""
    async with opened(fake.table() | (table or {})) as channel:
        outcome = await send(channel, fake.address, *words, **fields)
    assert outcome.status == "sent", outcome
    return fake.received[-1]
