"""The limits on open streams."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from tactful.server.problems import Overloaded, TooMany

STREAMS_PER_RECIPIENT = 32


class StreamSlots:
    """Counts the streams of one server, in all and for each recipient's tokens."""

    def __init__(self, most: int) -> None:
        self.most = most
        self._open = 0
        self._by_holder: Counter[str | None] = Counter()

    @contextmanager
    def taken(self, holder: str | None) -> Iterator[None]:
        """`holder` is the recipient whose token asks, or None for a key."""
        if holder is not None and self._by_holder[holder] >= STREAMS_PER_RECIPIENT:
            raise TooMany(f"this recipient has {STREAMS_PER_RECIPIENT} streams open already; close one first")
        if self._open >= self.most:
            raise Overloaded("this server takes no more streams now; try again")
        self._open += 1
        self._by_holder[holder] += 1
        try:
            yield
        finally:
            self._open -= 1
            self._by_holder[holder] -= 1
            if not self._by_holder[holder]:
                del self._by_holder[holder]
