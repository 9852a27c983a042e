"""Huey on SQLite, with commits as durable as Tactful's."""

from huey import SqliteHuey

from benchmarks.contenders.protocol import Calls, make_calls_on_request, read_arguments
from benchmarks.contenders.webhook import post
from benchmarks.workload import event

trial, role = read_arguments()
huey = SqliteHuey(filename=f"{trial.folder}/huey.db", results=False, fsync=True, timeout=60)


@huey.task()
def send(fields: dict) -> None:
    post(trial.url, fields)


def prepare(people: range) -> Calls:
    events = list(map(event, people))
    return lambda: [send(each) for each in events]


if role == "work":
    pace = {"initial_delay": 0.01, "max_delay": 0.01, "periodic": False}
    huey.create_consumer(workers=trial.processes, worker_type="process", **pace).run()
else:
    make_calls_on_request(prepare, workers=1)
