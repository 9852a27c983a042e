"""Tactful: its public calls, and `tactful worker`."""

import os
from functools import partial

from benchmarks.contenders.script import Calls, read_orders, take_turns
from benchmarks.rig.setup import TACTFUL, address_of, app_for, enrol
from benchmarks.workload import Heat, chunks, event, person
from tactful import Tactful


def prepare(app: Tactful, heat: Heat, people: range) -> Calls:
    ids, channel = list(map(person, people)), heat.job.channel
    if channel != "webhook":
        enrol(app, ({"id": id, "addresses": {channel: address_of(heat, id)}} for id in ids))
    if heat.job.calls == "group":
        for some in chunks(ids, 10_000):
            app.set_group(group := f"from-{people.start}", add=some)
        return lambda: app.notify(**event(0) | {"to": f"group:{group}"})
    events = list(map(event, people))
    if heat.job.calls == "single":
        return lambda: [app.notify(**each) for each in events]
    return lambda: [app.notify_many(some) for some in chunks(events)]


if __name__ == "__main__":
    heat, role = read_orders()
    if role == "work":
        os.chdir(heat.folder)
        os.execv(TACTFUL, [TACTFUL, "worker", "--processes", str(heat.processes)])
    with app_for(heat) as app:
        take_turns(partial(prepare, app, heat), workers=1)
