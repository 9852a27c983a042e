"""Connections that are opened on demand, reused, and never carried across a fork."""

import os
import threading
import weakref
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any, Generic, Protocol, TypeVar

from tactful.model.errors import StorageError

PATIENCE = 60.0


class _Closable(Protocol):
    def close(self) -> None: ...


C = TypeVar("C", bound=_Closable)


class Pool(Generic[C]):
    def __init__(self, connect: Callable[[], C], size: int) -> None:
        self._connect = connect
        self._size = size
        self._idle: list[C] = []
        self._reset_permits()
        _pools.add(self)

    def take(self, timeout: float = PATIENCE) -> C:
        try:
            self._permits.get(timeout=timeout)
        except Empty:
            raise StorageError(f"the database stayed busy for {timeout:.0f} s") from None
        try:
            try:
                return self._idle.pop()  # the one used last, whose cache is warm
            except IndexError:
                return self._connect()
        except BaseException:
            self._permits.put(None)
            raise

    def give_back(self, connection: C, *, broken: bool = False) -> None:
        self._idle.append(connection)
        if broken:  # what broke one has usually broken all
            self.close()
        self._permits.put(None)

    def close(self) -> None:
        idle, self._idle = self._idle, []
        while idle:
            idle.pop().close()

    def _empty_for_fork(self) -> None:
        for _ in range(self._size):
            self._permits.get()
        self.close()

    def _reset_permits(self) -> None:
        self._permits: SimpleQueue[None] = SimpleQueue()
        self._release_permits()

    def _release_permits(self) -> None:
        for _ in range(self._size):
            self._permits.put(None)


_pools: weakref.WeakSet[Pool[Any]] = weakref.WeakSet()
_forking: list[Pool[Any]] = []
_one_fork = threading.Lock()  # or two could each hold some of a pool's permits, and wait for the rest


# A child that inherits an open SQLite file believes it holds the parent's locks, and can corrupt the file.
def _before_fork() -> None:
    _one_fork.acquire()
    for pool in list(_pools):
        pool._empty_for_fork()
        _forking.append(pool)


def _after_fork(restore: Callable[[Pool[Any]], None]) -> None:
    while _forking:
        restore(_forking.pop())
    _one_fork.release()


os.register_at_fork(
    before=_before_fork,
    after_in_parent=lambda: _after_fork(Pool._release_permits),
    after_in_child=lambda: _after_fork(Pool._reset_permits),
)
