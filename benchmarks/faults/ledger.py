"""What was accepted, what arrived, and the difference."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from msgspec import Struct

from benchmarks.faults.workload import Event


class Item(Struct, frozen=True):
    topic: str
    title: str


class Arrival(Struct, frozen=True):
    id: str
    recipient: str
    items: tuple[Item, ...]


@dataclass
class Verdict:
    notifications: int
    messages: int
    lost: int
    in_two_messages: int
    bad_digests: int  # recipients whose digest was split or doubled
    repeats: int
    in_flight: int  # the bound on repeats
    unexcused: int  # repeats of a message beyond the times that a fault caught it in flight
    problems: list[str] = field(default_factory=list)
    notes: Counter[str] = field(default_factory=Counter)  # evidence that the faults struck
    seconds: float = 0.0

    @property
    def holds(self) -> bool:
        return not (self.lost or self.in_two_messages or self.bad_digests or self.unexcused or self.problems)


class Ledger:
    def __init__(self) -> None:
        self.owed: set[tuple[str, str]] = set()  # a recipient and a title
        self.seen: set[tuple[str, str]] = set()
        self.arrivals: Counter[str] = Counter()  # by message id
        self.caught_in_flight: set[tuple[str, object]] = set()  # a message's id, and which attempt it was
        self.problems: list[str] = []
        self.notes: Counter[str] = Counter()
        self._messages: set[Arrival] = set()

    def accepted(self, events: list[Event]) -> None:
        self.owed.update((id, event["title"]) for event in events for id in event["to"])

    def arrived(self, arrival: Arrival) -> None:
        self.arrivals[arrival.id] += 1
        self._messages.add(arrival)  # the same id with other items counts as another message
        self.seen.update((arrival.recipient, item.title) for item in arrival.items)

    def verdict(self) -> Verdict:
        carriers = Counter((each.recipient, item.title) for each in self._messages for item in each.items)
        digests = defaultdict(set)
        for each in self._messages:
            if any(item.topic == "digest" for item in each.items):
                digests[each.recipient].add(each)
        excused = Counter(id for id, _ in self.caught_in_flight)
        problems = list(dict.fromkeys(self.problems))
        if strays := self.seen - self.owed:
            problems.append(f"{len(strays)} notifications arrived that were never accepted")
        return Verdict(
            notifications=len(self.owed),
            messages=len(self.arrivals),
            lost=len(self.owed - self.seen),
            in_two_messages=sum(count > 1 for count in carriers.values()),
            bad_digests=sum(len(messages) > 1 for messages in digests.values()),
            repeats=self.arrivals.total() - len(self.arrivals),
            in_flight=excused.total(),
            unexcused=sum(max(0, count - 1 - excused[id]) for id, count in self.arrivals.items()),
            problems=problems,
            notes=self.notes,
        )
