"""The table of what carries out each call, which `@performs` and `@performs_together` fill."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tactful.engine.core import Engine
from tactful.model.calls import Call

F = TypeVar("F", bound=Callable[[Engine, Any], Any])

ALONE: dict[type[Call], Callable[[Engine, Any], Any]] = {}
# These take a run of like calls, give a result for each or `None`, and name the position of a call that they refuse.
TOGETHER: dict[type[Call], Callable[[Engine, Sequence[Any]], Sequence[Any] | None]] = {}


def performs(*calls: type[Call]) -> Callable[[F], F]:
    return _registering(ALONE, calls)


def performs_together(*calls: type[Call]) -> Callable[[F], F]:
    return _registering(TOGETHER, calls)


def _registering(table: dict[type[Call], Any], calls: Sequence[type[Call]]) -> Callable[[F], F]:
    def register(function: F) -> F:
        table.update(dict.fromkeys(calls, function))
        return function

    return register
