"""Many requests at once on libcurl's multi interface, in a thread that owns their connections."""

import asyncio
import select
import socket
import threading
import time
from collections import deque
from contextlib import suppress

import pycurl

from tactful.channels.curl.handle import IDLE_SECONDS, Failure, Handle, Request
from tactful.channels.reply import SLOWEST_REPLY, Reply

_SPARE_CONNECTIONS = 256  # kept beyond the channel's concurrency, for recipients' many hosts
# A pass of libcurl visits every running request. With many, a short rest lets one pass collect many replies.
_MANY = 16
_REST_PER_REQUEST = 8e-6
# libcurl does not report sockets numbered from 1024 on, so running requests are looked at this often in any case.
_LONGEST_WAIT_MS = 10

_Results = list[tuple[Request, Reply | Failure]]


class Pool:
    """Runs requests for one event loop. Each side wakes the other once per batch, not once per request."""

    def __init__(self, concurrency: int, timeout: float) -> None:
        self.loop = asyncio.get_running_loop()
        self._most_connections = concurrency + _SPARE_CONNECTIONS
        self._timeout = timeout
        self._submitted: deque[Request] = deque()
        self._cancelled: deque[Request] = deque()
        self._is_waking = self._is_retired = self._is_closed = self._has_ended = False
        self._wake_reader, self._wake_writer = socket.socketpair()
        self._wake_writer.setblocking(False)
        # Only the thread touches these.
        self._running: set[Handle] = set()
        self._spare: list[Handle] = []
        self._thread = threading.Thread(target=self._run, name="tactful-http", daemon=True)
        self._thread.start()

    def is_alive(self) -> bool:
        return not self._has_ended

    def submit(self, request: Request) -> None:
        self._submitted.append(request)
        if not self._is_waking:
            self._is_waking = True
            self.loop.call_soon(self._wake)

    def cancel(self, request: Request) -> None:
        self._cancelled.append(request)
        self._wake()

    def retire(self) -> None:
        """Closes the connections once the requests under way have ended. Nothing may be submitted after this."""
        self._is_retired = True
        self._wake()

    async def close(self) -> None:
        self._is_closed = True
        if self.is_alive():
            self._wake()
            await asyncio.to_thread(self._thread.join)

    def _wake(self) -> None:
        self._is_waking = False
        with suppress(OSError):  # the thread has ended, or has wake-ups still to read
            self._wake_writer.send(b"!")

    def _run(self) -> None:
        try:
            while self._is_needed():
                self._use_connections()
        finally:
            self._has_ended = True
            unfinished = [*self._submitted, *(handle.request for handle in self._running)]
            self._hand_back([(request, Failure("the channel was closed")) for request in unfinished])
            self._wake_reader.close()
            self._wake_writer.close()

    def _is_needed(self) -> bool:
        if self._is_closed or self.loop.is_closed():
            return False
        return not self._is_retired or bool(self._submitted or self._running)

    def _use_connections(self) -> None:
        """Works until the pool is idle for long or no longer needed, and then closes all connections."""
        multi = pycurl.CurlMulti()
        multi.setopt(pycurl.M_MAXCONNECTS, self._most_connections)
        slow: list[Request] = []
        next_sweep = 0.0
        try:
            while True:
                results = self._start(multi)
                multi.perform()
                results += self._collect(multi)
                if (now := time.monotonic()) >= next_sweep:
                    # A request that had its status at the last sweep has had time enough for its body.
                    results += [self._finish(multi, each.handle, each.handle.reply()) for each in slow if each.handle]
                    slow = [handle.request for handle in self._running if handle.has_status()]
                    next_sweep = now + SLOWEST_REPLY
                self._hand_back(results)
                if not self._is_needed() or not self._wait(multi):
                    return
        finally:
            multi.close()
            for handle in [*self._spare, *self._running]:
                handle.close()
            self._spare.clear()

    def _start(self, multi: pycurl.CurlMulti) -> _Results:
        results: _Results = []
        while self._submitted:
            request = self._submitted.popleft()
            if request.result.cancelled():
                continue
            handle = request.handle = self._spare.pop() if self._spare else Handle(self._timeout)
            try:
                handle.prepare(request)
            except (pycurl.error, TypeError, ValueError):
                request.handle = None
                results.append((request, Failure("libcurl does not accept the request")))
            else:
                self._running.add(handle)
                multi.add_handle(handle)
        while self._cancelled:
            if cancelled := self._cancelled.popleft().handle:
                self._finish(multi, cancelled, Failure("cancelled"))
        return results

    def _collect(self, multi: pycurl.CurlMulti) -> _Results:
        done: list[Handle]
        broken: list[tuple[Handle, int, str]]
        _, done, broken = multi.info_read()  # type: ignore[assignment]
        results = [self._finish(multi, handle, handle.reply()) for handle in done]
        for handle, code, text in broken:
            # Once the status has come, it is what counts.
            result = handle.reply() if handle.has_status() else handle.failure(code, text)
            results.append(self._finish(multi, handle, result))
        return results

    def _finish(
        self, multi: pycurl.CurlMulti, handle: Handle, result: Reply | Failure
    ) -> tuple[Request, Reply | Failure]:
        request = handle.request
        multi.remove_handle(handle)
        self._running.remove(handle)
        handle.clear()
        self._spare.append(handle)
        return request, result

    def _hand_back(self, results: _Results) -> None:
        if results:
            with suppress(RuntimeError):  # the loop has closed
                self.loop.call_soon_threadsafe(_resolve, results)

    def _wait(self, multi: pycurl.CurlMulti) -> bool:
        """Waits until there may be work. Returns false if the connections have been idle for too long."""
        if len(self._running) >= _MANY and not self._submitted:
            time.sleep(len(self._running) * _REST_PER_REQUEST)
        if self._submitted:
            return True
        poller = select.poll()
        poller.register(self._wake_reader, select.POLLIN)
        wait_ms = IDLE_SECONDS * 1000
        if self._running:
            reading, writing, _ = multi.fdset()
            for descriptor in reading:
                poller.register(descriptor, select.POLLIN)
            for descriptor in writing:
                poller.register(descriptor, select.POLLIN | select.POLLOUT)
            wait_ms = due if 0 <= (due := multi.timeout()) < _LONGEST_WAIT_MS else _LONGEST_WAIT_MS
        ready = poller.poll(wait_ms)
        if (self._wake_reader.fileno(), select.POLLIN) in ready:
            self._wake_reader.recv(4096)
        return bool(ready or self._running)


def _resolve(results: _Results) -> None:
    for request, result in results:
        if not request.result.done():
            request.result.set_result(result)
