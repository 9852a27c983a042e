"""How much a worker fans out next. This changes what the work costs, and never its result."""

import math

# This many sends in a tenth of a second mean that the worker, and not the receivers, is the bottleneck.
_SATURATING = 128
_WORTH_A_TRANSACTION = 48
_LONGEST_NEGLECT = 0.25
_GATHERING_PER_EVENT, _LONGEST_GATHERING = 0.002, 0.04


class FanOutThrottle:
    """Sizes each fan-out by how busy the worker is."""

    def __init__(self, full: int) -> None:
        self._full = full
        self._last_step = self._not_before = -math.inf

    def next(self, recent_sends: float, room: int, is_urgent: bool, now: float) -> int:
        """Returns the size of the next fan-out, or 0 to wait. `recent_sends` and `room` are the busiest channel's."""
        if is_urgent or now - self._last_step > _LONGEST_NEGLECT:
            return self._full
        if now < self._not_before:
            return 0
        if recent_sends >= _SATURATING:
            # Running ahead would gain nothing, and a message claimed as it is made spares a write and a read.
            return min(room, self._full) if room >= _WORTH_A_TRANSACTION else 0
        return self._full

    def took(self, asked: int, found: int, now: float) -> None:
        self._last_step = now
        # Close behind a caller who sends a stream, a short pause turns many small transactions into few.
        if 1 < found < asked:
            self._not_before = now + min(found * _GATHERING_PER_EVENT, _LONGEST_GATHERING)
