"""The floor: Tactful composes and sends the same messages, and stores nothing."""

import asyncio
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import uvloop
from msgspec.structs import replace

from benchmarks.contenders.script import Calls, read_orders, take_turns
from benchmarks.rig.setup import address_of, app_for
from benchmarks.workload import Heat, event, person
from tactful.content.compose import Composer
from tactful.engine.workers.factory import channel_named
from tactful.model.event import new_id
from tactful.model.message import Draft, Item
from tactful.model.recipient import Address, Recipient


def draft_of(fields: dict, channel: str) -> Draft:
    now = datetime.now(UTC)
    text = [fields[name] for name in ("title", "body", "link")]
    item = Item(new_id("evt"), fields["topic"], None, None, *text, "info", None, fields["data"], now)
    return Draft(id=new_id("msg"), channel=channel, recipient=Recipient(id=fields["to"]), items=[item], time=now)


class Floor:
    def __init__(self, heat: Heat, runner: asyncio.Runner) -> None:
        (folder := Path(heat.folder, str(os.getpid()))).mkdir()
        app = app_for(replace(heat, folder=str(folder)))
        self.heat, self.runner = heat, runner
        self.channel = channel_named(app.engine, app.registry, heat.job.channel)
        self.composer = Composer(app.settings)

    def prepare(self, people: range) -> Calls:
        shared = self.channel.settings.shared_address()
        sends = [(event(number), shared or address_of(self.heat, person(number))) for number in people]
        return lambda: self.runner.run(self.send_all(iter(sends)))

    async def send_all(self, sends: Iterator[tuple[dict, Address]]) -> None:
        await asyncio.gather(*(self.send(sends) for _ in range(self.channel.settings.concurrency)))

    async def send(self, sends: Iterator[tuple[dict, Address]]) -> None:
        for fields, address in sends:
            message = self.composer.compose(draft_of(fields, self.heat.job.channel))
            await self.channel.send(self.channel.fit(message), address)


if __name__ == "__main__":
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        floor = Floor(read_orders()[0], runner)
        take_turns(floor.prepare, workers=0)
        runner.run(floor.channel.close())
