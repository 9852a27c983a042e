"""How much a worker fans out next. This changes what the work costs, and never its result."""

import math

# This many sends ending in one turn mean that the worker, and not the receivers, is the bottleneck.
_FLOOD = 48
_FLOOD_LASTS = 0.05
_LONGEST_NEGLECT = 0.25
_GATHERING_PER_EVENT, _LONGEST_GATHERING = 0.002, 0.02


class Stride:
    def __init__(self, full: int) -> None:
        self._full = full
        self._flood_ends = self._last_step = self._not_before = -math.inf

    def next(self, ended: int, room: int, is_urgent: bool, now: float) -> int:
        """`ended` sends were just recorded, and `room` more could start. Returns 0 for "not yet"."""
        if ended >= _FLOOD:
            self._flood_ends = now + _FLOOD_LASTS
        if is_urgent or now - self._last_step > _LONGEST_NEGLECT:
            return self._full
        if now < self._not_before:
            return 0
        if now < self._flood_ends:
            # Running ahead would gain nothing, and a message claimed as it is made spares a write and a read.
            return min(room, self._full) if room >= _FLOOD // 2 else 0
        return self._full

    def took(self, asked: int, found: int, now: float) -> None:
        self._last_step = now
        # Close behind a caller who sends a stream, a short pause turns many small transactions into few.
        if 1 < found < asked:
            self._not_before = now + min(found * _GATHERING_PER_EVENT, _LONGEST_GATHERING)
