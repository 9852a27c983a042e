"""Connections that are opened on demand, handed out in order of arrival, and never carried across a fork."""

import os
import threading
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

from tactful.model.errors import StorageError

PATIENCE = 60.0


class _Closable(Protocol):
    """What a pool needs of a connection."""

    def close(self) -> None: ...


C = TypeVar("C", bound=_Closable)


class FairSemaphore:
    """A semaphore that hands a permit straight to the oldest waiter, so that a busy thread cannot take it back."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._reset()
        _semaphores.add(self)

    def acquire(self, timeout: float) -> bool:
        with self._mutex:
            if self._free:
                self._free -= 1
                return True
            turn = threading.Lock()  # looked up now, since gevent may have replaced it after our import
            turn.acquire()
            self._waiters.append(turn)
        try:
            return turn.acquire(timeout=timeout) or not self._withdraw(turn)
        except BaseException:
            if not self._withdraw(turn):
                self.release()
            raise

    def acquire_or_fail(self) -> None:
        if not self.acquire(PATIENCE):
            raise StorageError(f"the database stayed busy for {PATIENCE:.0f} s")

    def release(self) -> None:
        with self._mutex:
            if self._waiters:
                self._waiters.popleft().release()
            else:
                self._free += 1

    def _withdraw(self, turn: threading.Lock) -> bool:
        """Returns False if the permit came at the last moment."""
        with self._mutex:
            if is_waiting := turn in self._waiters:
                self._waiters.remove(turn)
            return is_waiting

    def _reset(self) -> None:
        self._mutex = threading.Lock()
        self._free = self._size
        self._waiters: deque[threading.Lock] = deque()


class Pool(Generic[C]):
    """Up to `size` connections, each used by one thread at a time."""

    def __init__(self, connect: Callable[[], C], size: int) -> None:
        self._connect = connect
        self._size = size
        self._idle: list[C] = []
        self._permits = FairSemaphore(size)
        _pools.add(self)

    def take(self) -> C:
        self._permits.acquire_or_fail()
        try:
            try:
                return self._idle.pop()  # the one used last, whose cache is warm
            except IndexError:
                return self._connect()
        except BaseException:
            self._permits.release()
            raise

    def give_back(self, connection: C, *, broken: bool = False) -> None:
        self._idle.append(connection)
        if broken:  # what broke one has usually broken all
            self.close()
        self._permits.release()

    def close(self) -> None:
        idle, self._idle = self._idle, []
        while idle:
            idle.pop().close()

    def _empty_for_fork(self) -> None:
        for _ in range(self._size):
            self._permits.acquire(timeout=-1)
        self.close()

    def _reopen_after_fork(self) -> None:
        for _ in range(self._size):
            self._permits.release()


_semaphores: weakref.WeakSet[FairSemaphore] = weakref.WeakSet()
_pools: weakref.WeakSet[Pool[Any]] = weakref.WeakSet()
_forking: list[Pool[Any]] = []
_one_fork = threading.Lock()  # or two could each hold some of a pool's permits, and wait for the rest


# A child that inherits an open SQLite file believes it holds the parent's locks, and can corrupt the file.
def _before_fork() -> None:
    _one_fork.acquire()
    for pool in list(_pools):
        pool._empty_for_fork()
        _forking.append(pool)


def _after_fork_in_parent() -> None:
    while _forking:
        _forking.pop()._reopen_after_fork()
    _one_fork.release()


def _after_fork_in_child() -> None:
    _forking.clear()
    for semaphore in _semaphores:  # their holders and waiters were threads of the parent
        semaphore._reset()
    _one_fork.release()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child)
