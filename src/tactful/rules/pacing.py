"""A channel's `rate`: sends are spaced evenly, so no window of its length holds more than it allows."""

from tactful.config.channels.base import Rate

# Fast rates go in small bursts, since a claim for every single send could not keep up.
_BURST_SECONDS = 0.02


def allowance(rate: Rate, next_free: float, now: float) -> int:
    burst, interval = _spacing(rate)
    return 0 if now < next_free else min(burst, int((now - next_free) / interval) + 1)


def next_free_after(sends: int, rate: Rate, next_free: float, now: float) -> float:
    burst, interval = _spacing(rate)
    return max(next_free, now - (burst - 1) * interval) + sends * interval


def _spacing(rate: Rate) -> tuple[int, float]:
    burst = min(rate.sends, max(1, int(rate.sends * _BURST_SECONDS / rate.seconds)))
    return burst, rate.seconds / (rate.sends - burst + 1)
