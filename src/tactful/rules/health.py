"""Whether a provider is up, down or paused, and which of a channel's providers a message goes to."""

from collections.abc import Sequence

from tactful.model.message import Outcome
from tactful.model.provider import ProviderState

LONGEST_PAUSE = 3 * 86400.0  # after which the messages that wait for a paused provider fail
ALERT_AFTER = 300.0
_FAILURES_UNTIL_DOWN = 8
_FIRST_PROBE_PAUSE, _LONGEST_PROBE_PAUSE = 1.0, 15.0
_USUAL_PAUSE, _LONGEST_ASKED_PAUSE = 60.0, 86400.0
_CLOCK_SLACK = 1.0


class FailureRun:
    """The messages that have failed on a provider since it last answered, as one worker has seen them."""

    def __init__(self) -> None:
        # Distinct messages, since one that always fails says nothing about the provider.
        self._messages: set[int] = set()
        self.since = self.answered_at = 0.0

    def end(self, now: float) -> None:
        self._messages.clear()
        self.answered_at = now

    def add(self, message: int, started_at: float) -> bool:
        """Returns whether the provider now seems to be down."""
        self.since = min(self.since, started_at) if self._messages else started_at
        if len(self._messages) < _FAILURES_UNTIL_DOWN:
            self._messages.add(message)
        return len(self._messages) >= _FAILURES_UNTIL_DOWN


def choose(providers: Sequence[ProviderState]) -> ProviderState | None:
    """The first that is up, or else the first that is only down: it may be refusing just some messages."""
    usable = [each for each in providers if each.state != "paused"]
    return min(usable, key=lambda each: each.state == "down", default=None)


def probe_time(provider: ProviderState, now: float) -> float:
    """A time that was set while the clock was ahead does not count."""
    return now if provider.changed_at > now + _CLOCK_SLACK else provider.next_probe


def note_probe(provider: ProviderState, longest_send: float, now: float) -> None:
    """No other probe starts until this one has been recorded, or must have ended."""
    provider.probes += 1
    provider.next_probe, provider.changed_at = now + max(longest_send, _LONGEST_PROBE_PAUSE), now


def pause(provider: ProviderState, outcome: Outcome, now: float) -> None:
    asked = min(max(outcome.retry_after or _USUAL_PAUSE, _FIRST_PROBE_PAUSE), _LONGEST_ASKED_PAUSE)
    since = now if provider.state == "up" else provider.since
    provider.state, provider.since, provider.cause = "paused", since, outcome.detail or "the channel asked for a pause"
    provider.next_probe, provider.changed_at = now + asked, now


def take_down(provider: ProviderState, outcome: Outcome, since: float, now: float) -> None:
    if provider.state == "up":
        provider.since, provider.probes = since, 0
    provider.state, provider.cause = "down", outcome.detail or "it refuses every message"
    wait = min(_FIRST_PROBE_PAUSE * 2 ** min(provider.probes, 10), _LONGEST_PROBE_PAUSE)
    provider.next_probe, provider.changed_at = now + max(wait, min(outcome.retry_after or 0, _LONGEST_ASKED_PAUSE)), now


def bring_up(provider: ProviderState, now: float) -> None:
    provider.state, provider.cause, provider.probes, provider.changed_at = "up", None, 0, now
