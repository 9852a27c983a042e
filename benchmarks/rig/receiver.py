"""Asking the receivers what has arrived."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from benchmarks.rig.processes import Failed, Process, started


class Arrived(NamedTuple):
    last: float  # on the monotonic clock, which all processes share
    repeats: int
    size: float  # the mean, in bytes


class Receiver:
    def __init__(self, process: Process) -> None:
        self.process = process
        self.http_port, self.smtp_port = process.hear()

    def wait(self, people: range) -> Arrived:
        self.process.say([people.start, people.stop])
        answer = self.process.hear()
        if missing := answer.pop("missing"):
            raise Failed(f"{missing:,} of {len(people):,} messages never arrived")
        return Arrived(**answer)


@contextmanager
def receiving(delay: float = 0.0) -> Iterator[Receiver]:
    with started([sys.executable, "-m", "benchmarks.rig.receiver_process", str(delay)]) as process:
        yield Receiver(process)
