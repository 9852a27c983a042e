"""A program that uses Tactful once, forks, and stores the events on its standard input from eight processes."""

import json
import multiprocessing
import sys

from tactful import Tactful

WRITERS = 8


def write(app, events):
    for event in events:
        app.notify(**event)


if __name__ == "__main__":
    first, *rest = json.load(sys.stdin)
    app = Tactful()
    app.notify(**first)
    fork = multiprocessing.get_context("fork")
    children = [fork.Process(target=write, args=(app, rest[number::WRITERS])) for number in range(1, WRITERS)]
    for child in children:
        child.start()
    write(app, rest[::WRITERS])
    for child in children:
        child.join()
    sys.exit(any(child.exitcode for child in children))
