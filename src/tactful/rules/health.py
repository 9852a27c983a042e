"""How hard one worker may press a channel, given how its recent sends went."""

from dataclasses import dataclass

_FIRST_WINDOW = 16
_FAILURES_UNTIL_DOWN = 8
_FIRST_PROBE_PAUSE, _LONGEST_PROBE_PAUSE = 1.0, 15.0
_STALLED_AFTER = 1.0
_LONGEST_DEFERRAL = 60.0


class ProviderHealth:
    """Opens up gradually while a provider answers, and only probes one that is down."""

    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self.window = min(_FIRST_WINDOW, concurrency)
        # Distinct messages, since one that always fails says nothing about the provider.
        self._failing: set[int] = set()
        self.probes = 0
        self.next_probe = 0.0

    @property
    def is_down(self) -> bool:
        return len(self._failing) >= _FAILURES_UNTIL_DOWN

    def answered(self) -> bool:
        """Returns whether this ends an outage."""
        self.window = min(self.window + 1, self._concurrency)
        if not self._failing:
            return False
        was_down = self.is_down
        self._failing.clear()
        self.probes = 0
        return was_down

    def failed(self, message: int, now: float) -> None:
        if not self.is_down:
            self._failing.add(message)
            self.next_probe = now + _FIRST_PROBE_PAUSE
        if self.is_down:
            self.window = min(_FIRST_WINDOW, self._concurrency)

    def probed(self, now: float) -> None:
        self.probes += 1
        self.next_probe = now + min(_FIRST_PROBE_PAUSE * 2 ** min(self.probes, 10), _LONGEST_PROBE_PAUSE)


@dataclass(slots=True)
class _Host:
    silent_since: float
    in_flight: int = 0
    patience: float = _STALLED_AFTER
    hangs: bool = False


@dataclass(slots=True)
class Restraint:
    allowed: int  # further sends
    until: float  # for the messages beyond those


class HostHealth:
    """Where recipients have their own servers, keeps one that hangs from filling the channel's slots."""

    def __init__(self) -> None:
        self._hosts: dict[str, _Host] = {}

    def started(self, host: str, now: float) -> None:
        self._hosts.setdefault(host, _Host(now)).in_flight += 1

    def finished(self, host: str, answered: bool, seconds: float, now: float) -> None:
        state = self._hosts[host]
        state.in_flight -= 1
        state.hangs = not answered and seconds > _STALLED_AFTER
        if not state.hangs:
            state.silent_since, state.patience = now, max(_STALLED_AFTER, 3 * seconds)
            if not state.in_flight:
                del self._hosts[host]

    def restraints(self, window: int, now: float) -> tuple[dict[str, Restraint], int]:
        """The hosts to hold back, and how many sends are stuck on them."""
        restraints, stuck = {}, 0
        for host, state in list(self._hosts.items()):
            silence = now - state.silent_since
            if not state.in_flight and silence > 10 * _LONGEST_DEFERRAL:
                del self._hosts[host]
            elif state.hangs or (silence > state.patience and state.in_flight > window // 8):
                restraints[host] = Restraint(0 if state.in_flight else 1, now + min(silence, _LONGEST_DEFERRAL))
                stuck += state.in_flight
        return restraints, stuck
