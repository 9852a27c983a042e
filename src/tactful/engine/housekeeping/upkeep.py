"""What workers do unasked: deleting what is no longer needed, closing dead tabs and merging counts."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Iterator

from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.housekeeping.statistics import merge_tallies
from tactful.engine.housekeeping.sweep import shortest_term, sweep
from tactful.engine.personal.tabs import expire_tabs
from tactful.model.errors import ConfigError
from tactful.store.maintenance import upkeep

log = logging.getLogger("tactful")

TICK = 3.0
_TURN_LEASE = 60.0  # after which another worker takes over from one that died in a sweep
_LONGEST_PAUSE = 3600.0
# Rest, as a multiple of the time worked: after a step that deleted, one that found nothing, and a whole sweep.
_REST_AFTER_DELETING, _REST_AFTER_LOOKING, _REST_AFTER_SWEEP = 0.5, 2, 300


def clean_up(engine: Engine, dry_run: bool = False) -> dict[str, int]:
    """Sweeps now, without resting. Returns how many of each kind of row it deleted, or would delete."""
    if engine.read(_lacks_the_terms):
        raise ConfigError("this database's workers have a configuration, whose `keep` may be longer; name it")
    deleted = Counter({chore.what: 0 for chore in upkeep.CHORES})
    for step in sweep(engine, dry_run):
        deleted.update(step)
    while not dry_run and engine.write(_tidy):  # where no worker runs, nothing else does this
        pass
    return dict(deleted)


async def keep_up(engine: Engine) -> None:
    if engine.settings.topics.tables:
        await asyncio.to_thread(engine.write, lambda work: upkeep.note_own_terms(work.tx))
    steps, next_tick = _sweep_in_turn(engine), 0.0
    while True:
        if time.monotonic() >= next_tick:
            has_more = await asyncio.to_thread(engine.write, _tidy)
            next_tick = 0.0 if has_more else time.monotonic() + TICK
        rest = await asyncio.to_thread(next, steps, TICK)
        await asyncio.sleep(min(rest, max(0.05, next_tick - time.monotonic())))


def _tidy(work: UnitOfWork) -> bool:
    if not work.tx.lock("tidy", wait=False):
        return False
    expire_tabs(work)
    return merge_tallies(work)


def _sweep_in_turn(engine: Engine) -> Iterator[float]:
    """Yields the seconds to rest after each step, for ever. Of all workers, one sweeps at a time."""
    while True:
        if engine.read(_is_due) and engine.write(_take_turn):
            yield from _sweep_gently(engine)
        yield TICK


def _sweep_gently(engine: Engine) -> Iterator[float]:
    deleted: Counter[str] = Counter()
    in_vain = 0.0
    renewed = start = time.monotonic()
    for step in sweep(engine):
        seconds = time.monotonic() - start
        deleted += step
        # A look that leads to deleting is paid back by that step, so only fruitless work delays the next sweep.
        in_vain = max(0.0, in_vain - seconds) if step.total() else in_vain + seconds
        yield seconds * (_REST_AFTER_DELETING if step.total() else _REST_AFTER_LOOKING)
        if time.monotonic() - renewed > _TURN_LEASE / 3:
            engine.write(_put_off, _TURN_LEASE)
            renewed = time.monotonic()
        start = time.monotonic()
    pause = min(shortest_term(engine.settings) / 10, _LONGEST_PAUSE)
    engine.write(_put_off, max(TICK, pause, in_vain * _REST_AFTER_SWEEP))
    if deleted:
        log.info("upkeep deleted %s", ", ".join(f"{what}: {count:,}" for what, count in deleted.items()))


def _is_due(work: UnitOfWork) -> bool:
    return upkeep.next_sweep(work.tx) <= work.now and not _lacks_the_terms(work)


def _lacks_the_terms(work: UnitOfWork) -> bool:
    """A process started without the configuration must not delete by the default terms."""
    return work.settings.file is None and not work.settings.topics.tables and upkeep.has_own_terms(work.tx)


def _take_turn(work: UnitOfWork) -> bool:
    if is_ours := work.tx.lock("sweep", wait=False) and _is_due(work):
        _put_off(work, _TURN_LEASE)
    return is_ours


def _put_off(work: UnitOfWork, seconds: float) -> None:
    upkeep.put_off_sweep(work.tx, work.now + seconds)
