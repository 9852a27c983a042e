"""PgQueuer with Tactful's HTTP client, which tells the client's share of a result from the engine's."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec
from pgqueuer import Job

from benchmarks.contenders.webhook import request_for
from benchmarks.contenders.with_pgqueuer import Handler, connection_limit, run
from benchmarks.workload import Trial
from tactful.channels.client import Client
from tactful.config.channels.webhook import WebhookSettings


@asynccontextmanager
async def with_libcurl(trial: Trial) -> AsyncIterator[Handler]:
    keys = {"type": "webhook", "allow_private": True, "concurrency": max(256, connection_limit(trial))}
    client = Client(WebhookSettings.parse(keys | {"ca_file": trial.ca_file}), needs_headers=False)
    url = trial.url

    async def post(job: Job) -> None:
        fields = msgspec.json.decode(job.payload)
        if not (reply := await client.request("POST", fields.get("url", url), *request_for(fields))).ok:
            raise RuntimeError(f"the receiver answered {reply.status}")

    yield post
    await client.close()


if __name__ == "__main__":
    run(with_libcurl)
