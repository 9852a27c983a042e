"""A provider's `rate`: sends are spaced evenly, so no window of its length holds more than it allows."""

from tactful.config.channels.base import Rate
from tactful.model.provider import ProviderState

# Fast rates go in small bursts, since a claim for every single send could not keep up.
_BURST_SECONDS = 0.02
_CLOCK_SLACK = 1.0  # by which two nodes may disagree


def next_free(provider: ProviderState, rate: Rate | None, now: float) -> float:
    """When it may next send. A rate that was raised, or a clock that was ahead, does not keep it shut."""
    if rate is None or provider.paced_at > now + _CLOCK_SLACK:
        return 0.0
    return min(provider.next_free, provider.paced_at + provider.sends * _spacing(rate)[1])


def allowance(provider: ProviderState, rate: Rate, now: float) -> int:
    (burst, interval), free = _spacing(rate), next_free(provider, rate, now)
    return 0 if now < free else min(burst, int((now - free) / interval) + 1)


def spend(provider: ProviderState, rate: Rate, sends: int, now: float) -> None:
    burst, interval = _spacing(rate)
    provider.next_free = max(next_free(provider, rate, now), now - (burst - 1) * interval) + sends * interval
    provider.paced_at, provider.sends = now, sends


def _spacing(rate: Rate) -> tuple[int, float]:
    burst = min(rate.sends, max(1, int(rate.sends * _BURST_SECONDS / rate.seconds)))
    return burst, rate.seconds / (rate.sends - burst + 1)
