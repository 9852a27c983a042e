"""What a schedule's call may say, and learn, about time."""

import pytest

from tactful import InvalidInput
from tactful.testing import Simulation


def test_data_that_asks_for_the_scheduled_time_gets_it():
    with Simulation({}) as sim:
        seen = []
        sim.task("report")(seen.append)
        sim.set_schedule(
            "asks", "5 * * * *", {"do": "submit", "kind": "report", "data": {"scheduled_at": None, "n": 1}}
        )
        sim.set_schedule("silent", "10 9 * * *", {"do": "submit", "kind": "report", "data": {"n": 2}})
        sim.set_schedule("tea", "0 10 * * *", {"topic": "tea", "to": "ada", "data": {"scheduled_at": None}})
        sim.advance("70m")
        assert seen == [
            {"scheduled_at": "2027-01-04T09:05:00Z", "n": 1},
            {"n": 2},
            {"scheduled_at": "2027-01-04T10:05:00Z", "n": 1},
        ]
        assert [item.data for item in sim.inbox("ada").items] == [{"scheduled_at": "2027-01-04T10:00:00Z"}]


@pytest.mark.parametrize("field", ["send_at", "expires_at"])
def test_a_call_that_recurs_has_no_fixed_time(field):
    with Simulation({}) as sim:
        with pytest.raises(InvalidInput, match=f"^call.{field}: is one fixed time"):
            sim.set_schedule("tea", "@daily", {"topic": "tea", "to": "ada", field: "2027-02-01T00:00:00Z"})
        assert sim.schedules() == []


def test_a_schedule_keeps_no_sensitive_content():
    with Simulation({"topics": {"code": {"sensitive": True}}}) as sim:
        with pytest.raises(InvalidInput, match=r"^call\.topic: is sensitive"):
            sim.set_schedule("door", "@daily", {"topic": "code", "to": "ada", "title": "4711"})
        assert sim.schedules() == []
