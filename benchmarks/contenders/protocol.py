"""What a contender's program is told, and how it answers."""

import json
import sys
import time
from collections.abc import Callable

import msgspec

from benchmarks.workload import Trial

Calls = Callable[[], object]


def read_arguments() -> tuple[Trial, str]:
    return msgspec.json.decode(sys.argv[1], type=Trial), sys.argv[2]


def make_calls_on_request(prepare: Callable[[range], Calls], workers: int) -> None:
    """Asks for its worker programs. Then, for each range of people, prepares the calls untimed and makes them."""
    _answer(workers)
    while line := sys.stdin.readline():
        calls = prepare(range(*json.loads(line)))
        _answer("ready")
        if sys.stdin.readline():
            start = time.monotonic()
            calls()
            _answer([start, time.monotonic()])


def _answer(value: object) -> None:
    print(json.dumps(value), flush=True)
