"""Everything that one scenario runs on: set up, watched, and taken down again."""

import asyncio
import json
import os
import random
import time
import uuid
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import aiohttp
from yarl import URL

from benchmarks.faults.cluster import API_KEY, Cluster, Node
from benchmarks.faults.ledger import Ledger
from benchmarks.faults.proxy import Proxy
from benchmarks.faults.receivers import COUNT, Receivers
from benchmarks.faults.services import Postgres, Unavailable, url_of
from benchmarks.faults.workload import TOPICS, Workload
from tactful import Tactful
from tactful.model.calls import SetRecipient
from tactful.model.errors import StorageError
from tactful.store.tables import messages

BROKER = URL(os.environ.get("TACTFUL_TEST_AMQP", "amqp://guest:guest@127.0.0.1:5672/"))
HOUR = 3600


@dataclass(frozen=True)
class Setup:
    database: Literal["sqlite", "postgres", "proxy", "pgbouncer"] = "postgres"
    broker: bool = False
    lease: float = 30.0
    timeout: float = 15.0
    digests: bool = True
    fenced: bool = True
    fleeting: bool = False  # nothing is kept and nobody is described, so upkeep deletes all that it may


class Testbed:
    def __init__(self, setup: Setup, folder: Path, events: int, seed: int) -> None:
        self.setup, self.folder = setup, folder
        self.rng = random.Random(seed)
        self.workload = Workload(events, self.rng, setup.digests)
        self.ledger = Ledger()
        self.cluster = Cluster()
        self.receiver_of = {id: number % COUNT for number, id in enumerate(self.workload.recipients)}

    async def set_up(self, stack: AsyncExitStack, postgres: Postgres) -> None:
        self.postgres = postgres
        self.receivers = await stack.enter_async_context(Receivers(self.ledger))
        self.http = await stack.enter_async_context(
            aiohttp.ClientSession(headers={"Authorization": f"Bearer {API_KEY}"})
        )
        direct, for_cluster = await self._database(stack)
        hook = {
            "type": "webhook",
            "allow_private": True,
            "timeout": self.setup.timeout,
            "retry": [0.2] * 5 + [1] * 99,
        }
        config = {"database": for_cluster, "lease": self.setup.lease, "digest_at": _wall_time(12 * HOUR)}
        config |= {"channels": {"hook": hook}, "topics": TOPICS}
        if self.setup.fleeting:
            hook["url"], self.receiver_of = self.receivers.urls[0], {}
            config["topics"] = TOPICS | {"*": TOPICS["*"] | {"keep": 0}}
        if self.setup.broker:
            config["amqp"] = await self._broker(stack)
        (self.folder / "tactful.toml").write_text("\n".join(_toml_pairs(config)))

        self.app = stack.enter_context(Tactful(config, database=direct))
        urls = self.receivers.urls
        self.app.perform_all(
            [SetRecipient.parse({"id": id, "addresses": {"hook": urls[n]}}) for id, n in self.receiver_of.items()]
        )
        with Tactful(config, database=direct, clock=lambda: time.time() - 2 * HOUR) as earlier:
            earlier.expects_worker = self.app.expects_worker = False
            earlier.notify_many(self.workload.openers)
        self.ledger.accepted(self.workload.openers)
        stack.callback(self.cluster.kill)

    def start(self, workers: int, servers: int) -> None:
        for kind, count in ("worker", workers), ("server", servers):
            for number in range(count):
                self.cluster.append(Node(self.folder, f"{kind}-{number}", kind == "server", self.setup.fenced))

    async def all_at_work(self) -> None:
        while missing := [
            n for n in self.cluster if (n.process.pid,) not in await self.sql("pid FROM tactful_workers")
        ]:
            if dead := [node for node in missing if node.process.poll() is not None]:
                raise ChildProcessError(f"{dead[0].name} did not start: {dead[0].log.read_text()[-300:]}")
            await asyncio.sleep(0.1)

    async def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """The harness's own calls wait out an outage."""
        while True:
            with suppress(StorageError):
                return await asyncio.to_thread(function, *arguments)
            await asyncio.sleep(0.1)

    async def sql(self, selection: str) -> list[tuple[Any, ...]]:
        return await self.call(self.app.engine.read, lambda work: work.tx.rows(f"SELECT {selection}"))

    async def note_claims(self, ending_within: float) -> None:
        """Writes down the messages that are in flight with no more than this left of their lease."""
        condition = "state = 'sending' AND due <= ?"
        found = await self.call(self.app.engine.read, lambda w: messages.select(w.tx, condition, w.now + ending_within))
        self.ledger.caught_in_flight.update((each.public_id, each.attempts) for each in found)

    async def call_in_digests(self, recipients: list[str]) -> None:
        owed = sum(event["topic"] == "digest" for event in self.workload.openers + self.workload.events)
        while (await self.sql("count(*) FROM tactful_events WHERE topic = 'digest'"))[0][0] < owed or await self.sql(
            "1 FROM tactful_pending p JOIN tactful_events e ON e.id = p.event WHERE topic = 'digest' LIMIT 1"
        ):
            await asyncio.sleep(0.2)
        calls = [SetRecipient.parse({"id": id, "digest_at": _wall_time(-HOUR)}) for id in recipients]
        await self.call(self.app.perform_all, calls)

    async def _database(self, stack: AsyncExitStack) -> tuple[str, str]:
        """The harness's way to the database, and the cluster's."""
        if self.setup.database == "sqlite":
            return (f"sqlite:///{self.folder}/tactful.db",) * 2
        name, port = await stack.enter_async_context(self.postgres.database()), self.postgres.port
        if self.setup.database == "pgbouncer":
            port = await stack.enter_async_context(self.postgres.bouncer())
        if self.setup.database != "postgres":
            self.proxy = await stack.enter_async_context(Proxy("127.0.0.1", port))
            port = self.proxy.port
        return url_of(self.postgres.port, name), url_of(port, name)

    async def _broker(self, stack: AsyncExitStack) -> dict[str, str]:
        import aio_pika

        try:
            connection = await stack.enter_async_context(await aio_pika.connect(BROKER, timeout=10))
        except OSError:
            raise Unavailable("no RabbitMQ answers; set TACTFUL_TEST_AMQP") from None
        channel, name = await connection.channel(), f"tactful-faults-{uuid.uuid4().hex}"
        self.queue = await channel.declare_queue(name, durable=True)
        for each in (name, f"{name}.dead"):
            stack.push_async_callback(channel.queue_delete, each)
        self.proxy = await stack.enter_async_context(Proxy(BROKER.host, BROKER.port or 5672))
        return {"url": str(BROKER.with_host("127.0.0.1").with_port(self.proxy.port)), "queue": name}


def _wall_time(from_now: float) -> str:
    return time.strftime("%H:%M", time.gmtime(time.time() + from_now))


def _toml_pairs(table: dict[str, Any]) -> list[str]:
    return [
        f'"{key}" = ' + ("{" + ", ".join(_toml_pairs(value)) + "}" if isinstance(value, dict) else json.dumps(value))
        for key, value in table.items()
    ]
