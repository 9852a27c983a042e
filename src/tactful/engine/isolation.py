"""Finding the one row that makes a step raise, so that it is set aside and the rest go on."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

from tactful.engine.core import Engine, UnitOfWork
from tactful.model.errors import ConfigError, StorageError, frames_of
from tactful.model.storable import storable

log = logging.getLogger("tactful")

T = TypeVar("T")
U = TypeVar("U")

# What was set aside is tried again after this, since the cause may be one node's, or be mended.
SET_ASIDE_FOR = 60.0
# These errors concern the whole process, and no row.
_GENERAL = (StorageError, ConfigError)


def write_isolating(engine: Engine, step: Callable[[UnitOfWork], T]) -> T:
    """Runs a step. If that raises, runs it again, and this time `isolate` looks for the rows at fault."""

    def again(work: UnitOfWork) -> T:
        work.isolates = True
        return step(work)

    try:
        return engine.run("write", step)
    except _GENERAL:
        raise
    except Exception:
        if engine.is_joined:  # what the step wrote cannot be undone apart from the rest
            raise
        return engine.run("write", again)


def isolate(
    work: UnitOfWork,
    units: Sequence[U],
    step: Callable[[Sequence[U]], list[T]],
    set_aside: Callable[[U, str], None],
) -> list[T]:
    """Runs `step` on all the units. In a second try it halves them, until those at fault stand alone."""
    if not units:
        return []
    if not work.isolates:
        return step(units)
    tally = work.tally.copy()
    try:
        with work.tx.savepoint():
            return step(units)
    except _GENERAL:
        raise
    except Exception as error:
        work.tally = tally
        if len(units) == 1:
            log.error("one item is set aside, and the rest go on: %s", frames_of(error))
            set_aside(units[0], _cause(error))
            return []
    half = len(units) // 2
    return isolate(work, units[:half], step, set_aside) + isolate(work, units[half:], step, set_aside)


def _cause(error: Exception) -> str:
    return storable(f"{type(error).__name__}: {error}"[:300])
