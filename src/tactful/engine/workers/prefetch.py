"""Claiming ahead of a fast channel's free slots, so that one transaction claims for many rounds of sends.

A prefetched claim starts only when an earlier send has been recorded, so a crash repeats no more than `concurrency`.
"""

import math
from dataclasses import replace

from tactful.engine.job_queue import Capacity, Claim
from tactful.engine.planning.loader import BYTES_AT_ONCE

# A worker prefetches as many as it has sent in about this long.
_SPAN = 0.1
_LEAST = 32
# A send that takes longer does not count, since what was prefetched would wait as long for its slot.
_QUICK = 0.25
# A claim is given back after this, because its review at the claim is no longer recent.
_LONGEST_WAIT = 1.0


class Prefetch:
    """The claims on one queue that wait for a slot."""

    def __init__(self, lease: float) -> None:
        self.waiting: list[Claim] = []
        self.recent_sends = 0.0
        self._counted_at = 0.0
        self._least_lease = lease - min(_LONGEST_WAIT, lease / 4)
        self._free_slots = 0
        self._is_active = False

    def count(self, finished: list[Claim], now: float) -> None:
        kept = math.exp(min(0.0, self._counted_at - now) / _SPAN)
        self.recent_sends = self.recent_sends * kept + sum(0 < each.seconds < _QUICK for each in finished)
        self._counted_at = now

    def plan(self, capacity: Capacity, limit: int) -> Capacity:
        """How much the next step may claim. It tops up only once half is used, so that claims are large."""
        wanted = min(limit, int(self.recent_sends)) if self.recent_sends >= _LEAST else 0
        self._free_slots, self._is_active = capacity.room, bool(wanted or self.waiting)
        if not self._is_active:
            return capacity
        room = max(0, capacity.room - len(self.waiting))
        left = self.waiting[max(0, capacity.room) :]
        is_stocked = len(left) > wanted // 2 or sum(each.size_bytes for each in left) > BYTES_AT_ONCE
        return replace(capacity, room=room, prefetch=0 if is_stocked else min(wanted - len(left), limit - room))

    def admit(self, claims: list[Claim], is_steady: bool, now: float) -> tuple[list[Claim], list[Claim]]:
        """Takes in new claims. Returns those to start, and those to give back."""
        if not (self._is_active and is_steady):
            given_back, self.waiting = self.waiting, []
            return claims, given_back
        stale_before = now + self._least_lease
        given_back = [each for each in self.waiting if each.lease_end < stale_before]
        waiting = [each for each in self.waiting if each.lease_end >= stale_before] if given_back else self.waiting
        if claims:
            waiting = sorted(waiting + claims, key=lambda each: not each.goes_first)
        starting, self.waiting = waiting[: max(0, self._free_slots)], waiting[max(0, self._free_slots) :]
        self._free_slots -= len(starting)
        return starting, given_back
