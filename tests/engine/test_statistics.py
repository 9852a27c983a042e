from concurrent.futures import ThreadPoolExecutor

import pytest

from tactful import Tactful
from tactful.engine.housekeeping.statistics import merge_tallies, series, totals
from tactful.store.tables import tallies
from tactful.store.tables.tallies import Tally

KEY, START, DAY = ("sent", "email", ""), 1_800_000_000.0, 86400


@pytest.fixture
def engine(database_url):
    with Tactful({}, database=database_url, clock=lambda: START) as app:
        yield app.engine


def count(work, *times):
    for at in times:
        tallies.add(work.tx, Tally({KEY: 1}), at)


def test_merging_keeps_every_count_and_bounds_the_table(engine):
    engine.write(count, *(START - 600 * number for number in range(1500)))  # over ten days
    recent = engine.read(series, 1800, 48)
    assert sum(each[KEY] for each in recent.values()) == 47 * 3 + 1
    assert [engine.write(merge_tallies), engine.write(merge_tallies)] == [True, False]
    assert (engine.read(totals), engine.read(series, 1800, 48)) == ({KEY: 1500}, recent)
    assert engine.read(lambda work: work.tx.value("SELECT count(*) FROM tactful_tallies")) == 8 * DAY // 600 + 2


def test_a_total_never_falls_while_others_write_and_merge(engine):
    def write_and_merge(_):
        seen = []
        for number in range(40):
            engine.write(count, START - number % 3)
            engine.write(merge_tallies)
            seen.append(engine.read(totals)[KEY])
        return seen

    engine.read(totals)
    with ThreadPoolExecutor(4) as pool:
        assert all(seen == sorted(set(seen)) for seen in pool.map(write_and_merge, range(4)))
    assert engine.read(totals) == {KEY: 160}
    assert sum(each[KEY] for each in engine.read(series, 300, 2).values()) == 160
