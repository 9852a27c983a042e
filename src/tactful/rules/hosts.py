"""Where recipients have their own servers, keeping one that hangs from filling a channel's slots."""

from dataclasses import dataclass

_STALLED_AFTER = 1.0
_LONGEST_DEFERRAL = 60.0


@dataclass(slots=True)
class _Host:
    """One host's sends in flight, and since when it has not answered."""

    silent_since: float
    in_flight: int = 0
    patience: float = _STALLED_AFTER
    hangs: bool = False


@dataclass(slots=True)
class Restraint:
    """What a host that hangs may still be sent."""

    allowed: int  # further sends
    until: float  # for the messages beyond those


class HostHealth:
    """One worker's view of how each host has lately answered."""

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
