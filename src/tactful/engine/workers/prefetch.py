"""Claiming ahead of a fast channel's free slots, so that one transaction claims for many rounds of sends.

A prefetched claim starts only when an earlier send has been recorded, so a crash repeats no more than `concurrency`.
"""

import math
from collections import deque
from dataclasses import replace
from itertools import chain

from tactful.engine.job_queue import Capacity, Claim
from tactful.engine.planning.loader import BYTES_AT_ONCE

# A worker prefetches as many messages as it has sent in about this many seconds.
_SPAN = 0.1
# A channel that sent fewer than this in that time does not prefetch.
_LEAST = 32
# A send that takes longer does not count, since what was prefetched would wait as long for its slot.
_QUICK = 0.25
# A claim is given back after this, because its review at the claim is no longer recent.
_LONGEST_WAIT = 1.0


class Prefetch:
    """The claims on one queue that wait for a slot."""

    def __init__(self, lease: float) -> None:
        self._lines: tuple[deque[Claim], deque[Claim]] = deque(), deque()  # those that go first, and the rest
        self.recent_sends = 0.0
        self._counted_at = 0.0
        self._least_lease = lease - min(_LONGEST_WAIT, lease / 4)
        self._free_slots = 0
        self._is_active = False

    def __len__(self) -> int:
        return sum(map(len, self._lines))

    def count(self, finished: list[Claim], now: float) -> None:
        kept = math.exp(min(0.0, self._counted_at - now) / _SPAN)
        self.recent_sends = self.recent_sends * kept + sum(0 < each.seconds < _QUICK for each in finished)
        self._counted_at = now

    def plan(self, capacity: Capacity, limit: int) -> Capacity:
        """How much the next step may claim. It tops up only once half is used, so that claims are large."""
        wanted = min(limit, int(self.recent_sends)) if self.recent_sends >= _LEAST else 0
        self._free_slots, self._is_active = capacity.room, bool(wanted or len(self))
        if not self._is_active:
            return capacity
        room, left = max(0, capacity.room - len(self)), max(0, len(self) - max(0, capacity.room))
        is_stocked = left > wanted // 2 or sum(each.size_bytes for each in chain(*self._lines)) > BYTES_AT_ONCE
        return replace(capacity, room=room, prefetch=0 if is_stocked else min(wanted - left, limit - room))

    def admit(self, claims: list[Claim], is_steady: bool, now: float) -> tuple[list[Claim], list[Claim]]:
        """Takes in new claims. Returns those to start, and those to give back."""
        if not (self._is_active and is_steady):
            return claims, self.take_all()
        given_back = []
        # No claim is older than the first of its line.
        for line in self._lines:
            while line and line[0].lease_end < now + self._least_lease:
                given_back.append(line.popleft())
        for claim in claims:
            self._lines[not claim.goes_first].append(claim)
        starting: list[Claim] = []
        for line in self._lines:
            starting += [line.popleft() for _ in range(min(len(line), self._free_slots - len(starting)))]
        self._free_slots -= len(starting)
        return starting, given_back

    def take_all(self) -> list[Claim]:
        taken, self._lines = [*chain(*self._lines)], (deque(), deque())
        return taken
