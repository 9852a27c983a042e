"""The events of a run. Each has its number as its title, by which the receivers know it."""

import random
from typing import Any

Event = dict[str, Any]
TOPICS = {
    "*": {"channels": ["inbox", "hook"]},
    "single": {"batch": 0},
    "batch": {"batch": "0.5s"},
    "digest": {"digest": "daily"},
}


class Workload:
    def __init__(self, size: int, rng: random.Random, digests: bool) -> None:
        self.recipients = [f"user{number}" for number in range(min(max(size // 10, 8), 2000))]
        # Accepted two hours ago, so that a digest can be called in at once, by moving its time to an hour ago.
        self.openers = [_event(f"first of {id}", "digest", [id]) for id in self.recipients if digests]
        self.events = []
        for number in range(size):
            # Digest items all come in the first half, so each recipient is owed exactly one digest.
            share = 4 if digests and number < size // 2 else 0
            [topic] = rng.choices(["single", "batch", "digest"], [5, 3, share])
            self.events.append(_event(str(number), topic, rng.sample(self.recipients, 3 if number % 50 == 0 else 1)))

    def portions(self, count: int) -> list[list[Event]]:
        size = len(self.events)
        return [self.events[size * each // count : size * (each + 1) // count] for each in range(count)]


def _event(title: str, topic: str, to: list[str]) -> Event:
    return {"topic": topic, "to": to, "title": title}


def keyed(events: list[Event]) -> list[Event]:
    return [{**event, "key": event["title"]} for event in events]
