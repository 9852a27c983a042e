"""The floor: Tactful composes and sends the same messages, and stores nothing."""

import asyncio
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import uvloop
from msgspec.structs import replace

from benchmarks.contenders.protocol import Calls, make_calls_on_request, read_arguments
from benchmarks.support.setup import address_of, app_for
from benchmarks.workload import Trial, event
from tactful.content.compose import Composer
from tactful.engine.workers.factory import channel_named
from tactful.model.ids import new_id
from tactful.model.item import Item
from tactful.model.message import Draft
from tactful.model.recipient import Address, Recipient


def draft_of(fields: dict, channel: str) -> Draft:
    now = datetime.now(UTC)
    text = [fields[name] for name in ("title", "body", "link")]
    item = Item(new_id("evt"), fields["topic"], None, None, *text, "info", None, fields["data"], now)
    return Draft(id=new_id("msg"), channel=channel, recipient=Recipient(id=fields["to"]), items=[item], time=now)


class Floor:
    """Composes and sends, as many at once as the channel allows."""

    def __init__(self, trial: Trial, runner: asyncio.Runner) -> None:
        (folder := Path(trial.folder, str(os.getpid()))).mkdir()
        app = app_for(replace(trial, folder=str(folder)))
        self.trial, self.runner = trial, runner
        self.channel = channel_named(app.engine, app.registry, trial.job.channel)
        self.composer = Composer(app.settings)

    def prepare(self, people: range) -> Calls:
        shared = self.channel.settings.shared_address()
        sends = [(event(number), shared or address_of(self.trial, number)) for number in people]
        return lambda: self.runner.run(self.send_all(iter(sends)))

    async def send_all(self, sends: Iterator[tuple[dict, Address]]) -> None:
        await asyncio.gather(*(self.send(sends) for _ in range(self.channel.settings.concurrency)))

    async def send(self, sends: Iterator[tuple[dict, Address]]) -> None:
        for fields, address in sends:
            message = self.composer.compose(draft_of(fields, self.trial.job.channel))
            await self.channel.send(self.channel.fit(message), address)


if __name__ == "__main__":
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        floor = Floor(read_arguments()[0], runner)
        make_calls_on_request(floor.prepare, workers=0)
        runner.run(floor.channel.close())
