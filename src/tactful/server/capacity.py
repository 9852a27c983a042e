"""How the process's file descriptors are shared between the worker, connections and streams."""

import resource
from contextlib import suppress
from typing import NamedTuple

from tactful.config.settings import Settings

_WANTED_DESCRIPTORS = (32_768, 10_240)  # macOS refuses the first
_FOR_FILES_AND_DATABASE = 128


class Capacity(NamedTuple):
    """The most that one server holds open. Streams never fill the connections, so requests always get in."""

    connections: int
    streams: int


def capacity_for(settings: Settings) -> Capacity:
    """Sets aside what the channels use when all are busy, up to three quarters of the descriptors."""
    descriptors = _raise_descriptor_limit()
    for_worker = _FOR_FILES_AND_DATABASE + sum(
        each.concurrency for tables in settings.providers.values() for each in tables
    )
    connections = max(descriptors - for_worker, descriptors // 4)
    return Capacity(connections, connections * 3 // 4)


def _raise_descriptor_limit() -> int:
    """Returns how many descriptors to count on. The usual soft limit of 1,024 is far below the hard one."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in _WANTED_DESCRIPTORS:
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        with suppress(ValueError, OSError):
            if 0 <= soft < allowed:
                resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
            return allowed
    return soft
