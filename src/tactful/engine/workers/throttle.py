"""How much a worker fans out next. This changes what the work costs, and never its result."""

import math

# This many sends ending in one step mean that the worker, and not the receivers, is the bottleneck.
_SATURATING = 48
_SATURATION_LASTS = 0.05
_LONGEST_NEGLECT = 0.25
_GATHERING_PER_EVENT, _LONGEST_GATHERING = 0.002, 0.02


class FanOutThrottle:
    """Sizes each fan-out by how busy the worker is."""

    def __init__(self, full: int) -> None:
        self._full = full
        self._saturated_until = self._last_step = self._not_before = -math.inf

    def next(self, ended: int, room: int, is_urgent: bool, now: float) -> int:
        """`ended` sends were just recorded, and `room` more could start. Returns 0 for "not yet"."""
        if ended >= _SATURATING:
            self._saturated_until = now + _SATURATION_LASTS
        if is_urgent or now - self._last_step > _LONGEST_NEGLECT:
            return self._full
        if now < self._not_before:
            return 0
        if now < self._saturated_until:
            # Running ahead would gain nothing, and a message claimed as it is made spares a write and a read.
            return min(room, self._full) if room >= _SATURATING // 2 else 0
        return self._full

    def took(self, asked: int, found: int, now: float) -> None:
        self._last_step = now
        # Close behind a caller who sends a stream, a short pause turns many small transactions into few.
        if 1 < found < asked:
            self._not_before = now + min(found * _GATHERING_PER_EVENT, _LONGEST_GATHERING)
