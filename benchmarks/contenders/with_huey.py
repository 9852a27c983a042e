"""Huey on SQLite, with commits as durable as Tactful's."""

from huey import SqliteHuey

from benchmarks.contenders.script import Calls, read_orders, take_turns
from benchmarks.contenders.webhook import post
from benchmarks.workload import event

heat, role = read_orders()
huey = SqliteHuey(filename=f"{heat.folder}/huey.db", results=False, fsync=True, timeout=60)


@huey.task()
def send(fields: dict) -> None:
    post(heat.url, fields)


def prepare(people: range) -> Calls:
    events = list(map(event, people))
    return lambda: [send(each) for each in events]


if role == "work":
    pace = {"initial_delay": 0.01, "max_delay": 0.01, "periodic": False}
    huey.create_consumer(workers=heat.processes, worker_type="process", **pace).run()
else:
    take_turns(prepare, workers=1)
