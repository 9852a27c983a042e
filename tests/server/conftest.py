import asyncio
import time
from types import SimpleNamespace

import pytest

from tactful import Tactful
from tests.support.fakes.smtp import FakeSmtp
from tests.support.fakes.webpush import FakePushService
from tests.support.server import serving


class Clock:
    """Real time, which a test can push ahead."""

    ahead = 0

    def __call__(self):
        return time.time() + self.ahead


@pytest.fixture(autouse=True)
def quick_shutdown(monkeypatch):
    """Uvicorn naps for a tenth of a second, twice, as it stops. That is longer than most of these tests take."""
    hurried = vars(asyncio) | {"sleep": lambda seconds: asyncio.sleep(seconds / 8)}
    monkeypatch.setattr("uvicorn.server.asyncio", SimpleNamespace(**hurried))


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def mail():
    with FakeSmtp() as fake:
        yield fake


@pytest.fixture
def push_service():
    with FakePushService() as fake:
        yield fake


@pytest.fixture
def tables(mail, push_service):
    return {
        "channels": {"email": mail.table(), "push": push_service.table(), "hook": {"type": "webhook"}},
        "topics": {
            "chat.*": {"label": "Chat", "presence": "1h", "batch": 0, "via": {"email": {"batch": "15m"}}},
            "noise": {"hidden": True},
            "receipt": {"channels": ["email"], "batch": "15m"},
        },
    }


@pytest.fixture
def site(tables, clock, request):
    """A server with a worker: on SQLite, or on both databases if the test asks for `database_url`."""
    url = request.getfixturevalue("database_url" if "database_url" in request.fixturenames else "sqlite_url")
    with Tactful(tables, database=url, clock=clock) as app, serving(app) as served:
        yield served
