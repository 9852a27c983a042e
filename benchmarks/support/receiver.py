"""Asking the receivers what has arrived."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.support.processes import Failed, Process, started


class Arrived(NamedTuple):
    """What the receivers have seen."""

    last: float  # on the monotonic clock, which all processes share
    repeats: int
    size: float  # the mean, in bytes


class Receiver:
    """The process that runs the receiving servers."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self.http_port, self.smtp_port, *self.https_ports = process.read_line()

    def wait(self, people: range) -> Arrived:
        """Until each of these people has had a message."""
        return self._ask([people.start, people.stop], len(people))

    def wait_for_total(self, messages: int) -> Arrived:
        """Until this many messages have come, to whomever."""
        return self._ask(messages, messages)

    def _ask(self, question: object, expected: int) -> Arrived:
        self.process.write_line(question)
        answer = self.process.read_line()
        if missing := answer.pop("missing"):
            raise Failed(f"{missing:,} of {expected:,} messages never arrived")
        return Arrived(**answer)


@contextmanager
def receiving(folder: Path, delay: float = 0.0, https_ports: int = 0) -> Iterator[Receiver]:
    """The authority of the HTTPS servers is written to ca.pem in the folder."""
    with started([sys.executable, "-m", "benchmarks.support.receiver_process", folder, delay, https_ports]) as process:
        yield Receiver(process)
