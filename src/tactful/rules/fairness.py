"""Which tier new events get, so that nobody waits for another's backlog."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tactful.model.names import GROUP_PREFIX
from tactful.model.priority import tier_of

_HALF_LIFE = 10.0
_MOST_COUNTED = 20_000
_BUSY_PERSON = 10


class Demand(NamedTuple):
    """What one event asks for."""

    tenant: str
    audience: list[str]


class DemandMeter:
    """Counts what this process has lately accepted for each person and each tenant.

    An event's tier follows the largest of its audience, its person's count and its tenant's. Tiers grow by tens, so
    it matters little that other processes count for themselves. A group is weighed when it is fanned out.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._people: Counter[str] = Counter()
        self._tenants: Counter[str] = Counter()
        self._halved_at = self._clock()
        self._lock = threading.Lock()

    def tiers(self, demands: Sequence[Demand]) -> list[int]:
        with self._lock:
            self._forget()
            people, tenants = self._people, self._tenants
            persons, sizes = [_sole_person(each.audience) for each in demands], []
            for id in filter(None, persons):
                people[id] = people.get(id, 0) + 1
            for person, (tenant, audience) in zip(persons, demands, strict=True):
                size = people[person] if person else len(audience)
                # One person's flood does not count against their tenant, or its other people would wait for it.
                if not person or size < _BUSY_PERSON:
                    tenants[tenant] += 1
                sizes.append(size)
            return [tier_of(max(size, tenants[each.tenant])) for each, size in zip(demands, sizes, strict=True)]

    def _forget(self) -> None:
        if halvings := int((self._clock() - self._halved_at) / _HALF_LIFE):
            self._halved_at = self._clock()
        if halvings or len(self._people) > _MOST_COUNTED:
            self._people = _halved(self._people, halvings or 1)
        if halvings or len(self._tenants) > _MOST_COUNTED:
            self._tenants = _halved(self._tenants, halvings or 1)


def _halved(counts: Counter[str], times: int) -> Counter[str]:
    return Counter({name: count >> times for name, count in counts.items() if count >> times})


def _sole_person(audience: list[str]) -> str | None:
    return audience[0] if len(audience) == 1 and not audience[0].startswith(GROUP_PREFIX) else None
