"""The events of a run. Each has a title of its own, by which the receivers know it."""

import random
from typing import Any, NamedTuple

Event = dict[str, Any]
EVERYONE = "everyone"
TOPICS = {
    "*": {"channels": ["inbox", "hook"]},
    "single": {"batch": 0},
    "batch": {"batch": "0.5s"},
    "news.*": {"batch": "0.7s"},
    "digest": {"digest": "daily"},
}


class Size(NamedTuple):
    """How large and how long a run is."""

    events: int = 100_000
    members: int = 12_000  # of the group, which is past the last of the engine's tiers, at 10,000
    rounds: int = 10
    workers: int = 3
    servers: int = 2
    lease: float = 3.0  # where a run has to wait for leases to lapse


class Workload:
    """A seeded mix of single messages, batches and digests, for a few people at a time or for the whole group."""

    def __init__(self, size: Size, rng: random.Random, digests: bool) -> None:
        named = min(max(size.events // 10, 8), 2000)
        self.members = [f"user{number}" for number in range(max(named, size.members))]
        self.named = self.members[:named]
        # Accepted two hours ago, so that a digest can be made due at once, by moving its time to an hour ago.
        self.earlier = [event("first of the digest", "digest", [f"group:{EVERYONE}"])] if digests else []
        self.events = []
        for number in range(size.events):
            # Digest items all come in the first half, so each recipient is owed exactly one digest.
            share = 4 if digests and number < size.events // 2 else 0
            [topic] = rng.choices(["single", "batch", "digest"], [5, 3, share])
            self.events.append(event(str(number), topic, rng.sample(self.named, 3 if number % 50 == 0 else 1)))

    def portions(self, count: int) -> list[list[Event]]:
        size = len(self.events)
        return [self.events[size * each // count : size * (each + 1) // count] for each in range(count)]


def event(title: str, topic: str, to: list[str]) -> Event:
    return {"topic": topic, "to": to, "title": title}


def for_everyone(topic: str) -> list[Event]:
    """Three events that each member must get in one message."""
    return [event(f"{topic} for everyone, {number}", topic, [f"group:{EVERYONE}"]) for number in range(3)]


def keyed(events: list[Event]) -> list[Event]:
    return [{**each, "key": each["title"]} for each in events]
