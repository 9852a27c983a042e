from contextlib import ExitStack

import pytest

from tactful import Tactful
from tests.support.turns import Clock
from tests.support.world import world  # noqa: F401

SHARED = {"type": "webhook", "url": "https://hooks.example.com/all"}


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def make(database_url, clock):
    """Makes processes on one database and one clock. Keywords are the keys of their channel, `hook`."""
    with ExitStack() as stack:

        def make(channel=SHARED, batch=0, config=None, **keys):
            tables = {"channels": {"hook": channel | keys}, "topics": {"*": {"batch": batch}}}
            for name, value in (config or {}).items():
                tables[name] = tables[name] | value if name in tables else value
            app = stack.enter_context(Tactful(tables, database=database_url, clock=clock))
            app.expects_worker = False
            return app

        yield make
