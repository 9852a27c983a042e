"""The database that release 0.1.0 wrote in tests/store/format_1, and what that release answered about it."""

import json
from contextlib import closing
from pathlib import Path

from tactful.store.drivers import open_database
from tactful.store.schema.scripts import FIRST, run_script

FOLDER = Path(__file__).parents[1] / "store" / "format_1"
CONFIG = FOLDER / "tactful.toml"
ANSWERS = json.loads((FOLDER / "answers.json").read_bytes())


def as_it_is(url, work):
    """Runs `work` in a transaction, without the upgrade that comes before any other use of a database."""
    with closing(open_database(url, 60, durable=False)) as database:
        return database._run("write", work)


def load(url, *changes):
    def fill(tx):
        run_script(tx, FIRST)
        tx.run_script((FOLDER / "dump.sql").read_text("utf-8"))
        tx.next_ids(ANSWERS["last_id"])
        for sql, *values in changes:
            tx.run(sql, *values)

    as_it_is(url, fill)
    return url
