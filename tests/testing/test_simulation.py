import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from tactful import AsyncTactful, InvalidInput, Tactful
from tactful.testing import Simulation
from tests.support.collecting import Collector, collecting, tables
from tests.support.world import CHANNELS

USERS_TESTS = """
import pytest

def test_two_alerts_become_one(tactful):
    tactful.set_recipient("ada", addresses={"email": "ada@example.com"})
    tactful.notify_many([{"topic": "news", "to": "ada"}] * 2)
    assert [message.title for message in tactful.advance("1m")] == ["2 new alerts"]

def test_the_next_starts_afresh(tactful):
    assert (tactful.sent, tactful.get_recipient("ada")) == ([], None)

@pytest.mark.parametrize("tactful_config", [{"locale": "de"}])
def test_another_configuration(tactful):
    assert tactful.settings.locale == "de"
"""


def test_the_fixture_needs_no_set_up_and_leaves_the_real_database_alone(monkeypatch):
    Path("tactful.toml").write_text(CHANNELS)
    Path("test_mine.py").write_text(USERS_TESTS)
    monkeypatch.setenv("TACTFUL_DATABASE", "sqlite:///real.db")
    others = [f"-pno:{name}" for name in ("schemathesis", "hypothesispytest", "xdist", "asyncio", "anyio")]
    run = subprocess.run([sys.executable, "-m", "pytest", "-q", *others], capture_output=True, text=True)
    assert "3 passed" in run.stdout, run.stdout
    assert list(Path().glob("*.db")) == []


def test_time_moves_only_when_told_and_only_on():
    with Simulation(tables(), start="2030-06-01T12:00:00+02:00") as sim:
        start = sim.now
        sim.notify("news", to="ada")
        assert sim.advance(4) == []
        assert sim.advance(timedelta(seconds=1)) == sim.sent != []
        assert (sim.settle(), sim.now - start, start.hour) == ([], timedelta(seconds=5), 10)
        with pytest.raises(InvalidInput, match="time only moves on"):
            sim.advance_to(start)
        with pytest.raises(InvalidInput, match="channel: no channel is named 'onw'"):
            sim.outage("onw", start)


def test_its_database_is_thrown_away():
    with Simulation(tables()) as sim:
        sim.notify("news", to="ada")
        file = Path(sim.settings.database.removeprefix("sqlite:///"))
        assert file.exists()
    assert not file.parent.exists()


@pytest.mark.parametrize("kind", [Tactful, AsyncTactful])
def test_it_stands_in_for_an_applications_instance_and_nothing_really_leaves(sqlite_url, kind):
    given = collecting(really := Collector(), sqlite_url, kind=kind, inline=True)
    app = getattr(given, "sync", given)
    app.task("report")(lambda data: app.notify("news", to="ada", title=data, severity="critical"))
    with Simulation(tables()) as sim, sim.standing_in_for(given):
        sim.channel("own")(really)
        with app.background():
            app.submit("report", "built")
        app.notify("news", to="ada", title="flushed")
        app.send_due()
    assert ([each.title for each in sim.sent], really.messages) == (["built", "flushed"], [])
    with app:
        app.notify("news", to="ada", title="real")
    assert really.titles() == [["real"]]
