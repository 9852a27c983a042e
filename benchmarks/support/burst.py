"""A program that stores events as fast as it can, all for one person or all of one tenant."""

import sys

from benchmarks.workload import chunks, event, person
from tactful import Tactful

if __name__ == "__main__":
    config_file, whose, count = sys.argv[1:]
    shared = {"to": person(0)} if whose == "person" else {"tenant": "busy"}
    with Tactful(config_file) as app:
        for some in chunks(range(int(count))):
            app.notify_many(event(number) | shared for number in some)
