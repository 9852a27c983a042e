"""One call, made through each of Tactful's interfaces. TACTFUL_TEST_AMQP names the broker."""

import asyncio
import inspect
import io
import json
import os
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any
from urllib.parse import urlencode

import aio_pika

from benchmarks.support.installation import Installation, Server, timed
from benchmarks.support.processes import Failed
from tactful import AsyncTactful
from tactful.broker import consumer
from tactful.cli import main
from tactful.config.settings import AmqpSettings
from tactful.model.calls import CALLS
from tactful.server.api.table import OPERATIONS

INTERFACES = ("Python", "async", "HTTP", "CLI", "broker")
BROKER = os.environ.get("TACTFUL_TEST_AMQP", "amqp://guest:guest@127.0.0.1:5672/")
ROUTES = {operation.name: operation for operation in OPERATIONS}

Fields = dict[str, Any]
# Makes the call and returns its seconds, or None if this interface has no such call.
Interface = Callable[[str, Fields], float | None]


class Interfaces:
    """Each public method makes a call in one way, and returns its seconds."""

    def __init__(self, site: Installation, server: Server, runner: asyncio.Runner) -> None:
        self.site, self.server, self.runner = site, server, runner
        self.awaited = AsyncTactful(site.config_file, database=site.app.settings.database)
        self.awaited.sync.expects_worker = False
        self.queue = f"tactful-bench-{uuid.uuid4().hex[:12]}"

    def python(self, call: str, fields: Fields) -> float:
        return timed(getattr(self.site.app, call), **fields)

    def awaiting(self, call: str, fields: Fields) -> float | None:
        method = getattr(self.awaited, call, None)
        return self._on_loop(method(**fields)) if inspect.iscoroutinefunction(method) else None

    def http(self, call: str, fields: Fields) -> float | None:
        if call == "notify_many":
            return timed(self.server.ask, "POST", "/v1/events", fields["events"])
        if not (route := ROUTES.get(call)):
            return None
        path = route.path.format(**fields)
        rest = {name: value for name, value in fields.items() if f"{{{name}}}" not in route.path}
        if route.method == "GET":
            return timed(self.server.ask, "GET", f"{path}?{urlencode(rest)}")
        return timed(self.server.ask, route.method, path, rest or None)

    def cli(self, call: str, fields: Fields) -> float | None:
        """In this process, since the `commands` row has the start-up, which would hide all else."""
        if call in CALLS:
            (file := self.site.folder / "call.jsonl").write_bytes(_encode(call, fields))
            return timed(self._command, "send", "--queue", "--file", str(file))
        if call == "explain":
            return timed(self._command, call, fields["event_id"])
        return timed(self._command, call, "--recipient", fields["recipient"]) if call == "messages" else None

    def broker(self, call: str, fields: Fields) -> float | None:
        return self._on_loop(self._publish(_encode(call, fields))) if call in CALLS else None

    def _command(self, *arguments: str) -> None:
        with redirect_stdout(output := io.StringIO()), redirect_stderr(output):
            try:
                main([*arguments, "--config", str(self.site.config_file)])
            except SystemExit as ending:
                if ending.code:
                    raise Failed(f"tactful {arguments[0]}: {output.getvalue()}") from None

    async def _publish(self, body: bytes) -> None:
        """Calls are carried out in order, so this one is done when a marker behind it is."""
        marker = uuid.uuid4().hex
        for each in body, _encode("set_recipient", {"id": marker, "name": "Marker"}):
            await self.channel.default_exchange.publish(aio_pika.Message(each, delivery_mode=2), self.queue)
        async with asyncio.timeout(60):
            while not await self.awaited.get_recipient(marker):
                await asyncio.sleep(0.001)

    def _on_loop(self, call: Awaitable[object]) -> float:
        async def clocked() -> float:
            start = time.perf_counter()
            await call
            return time.perf_counter() - start

        return self.runner.run(clocked())

    async def open(self) -> None:
        self.connection = await aio_pika.connect(BROKER)
        self.channel = await self.connection.channel(publisher_confirms=False)
        consume = consumer(self.awaited.sync.engine, AmqpSettings.parse({"url": BROKER, "queue": self.queue}))
        self.consuming = asyncio.create_task(consume())
        await self.channel.declare_queue(self.queue, durable=True)

    async def close(self) -> None:
        self.consuming.cancel()
        if (await asyncio.wait([self.consuming], timeout=15))[1]:
            raise Failed("the broker's consumer did not stop")
        refused = (await self.channel.queue_delete(f"{self.queue}.dead")).message_count
        await self.channel.queue_delete(self.queue)
        await self.connection.close()
        await self.awaited.close()
        if refused:
            raise Failed(f"the broker's interface refused {refused} calls")


@contextmanager
def open_interfaces(site: Installation) -> Iterator[dict[str, Interface]]:
    with site.server("--no-worker") as server, asyncio.Runner() as runner:
        interfaces = Interfaces(site, server, runner)
        runner.run(interfaces.open())
        try:
            yield dict(
                zip(
                    INTERFACES,
                    [interfaces.python, interfaces.awaiting, interfaces.http, interfaces.cli, interfaces.broker],
                    strict=True,
                )
            )
        finally:
            runner.run(interfaces.close())


def _encode(call: str, fields: Fields) -> bytes:
    return json.dumps({"do": call, **fields}, ensure_ascii=False).encode()
