"""Millions of rows in a minute or two: Tactful writes one person's, and SQL copies them for everyone."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import psycopg

from benchmarks.support.installation import Installation
from benchmarks.support.processes import Failed
from benchmarks.support.setup import DIGESTED
from benchmarks.workload import event, person
from tactful import Tactful

WAITING_EACH = 10
TABLES = ("events", "recipients", "notifications", "items", "messages")


def event_id(number: int) -> str:
    return f"evt_{10**17 + number:023}"


def fill(site: Installation, people: int, history_each: int, due: bool) -> None:
    """Item n is for person n modulo `people`. The history comes first; the items that wait have n as their key."""
    sent, waiting = _seed(site, due)
    history, total = people * history_each, people * (history_each + WAITING_EACH)
    who = f"'person-' || substr(CAST(10000000 + n % {people} AS TEXT), 2)"
    evt = f"'evt_00000' || CAST({10**17} + n AS TEXT)"
    with _loading(site.app.settings.database) as loader:
        loader.copy("recipients", "TRUE", range(people), id=who, profile=f"replace(profile, id, {who})")
        for id, numbers, messages, message, key, each in [
            (sent, range(history), range(history), f"{total + 1} + n", "NULL", 1),
            (
                waiting,
                range(history, total),
                range(people),
                f"{2 * total + 1} + n % {people}",
                "CAST(n AS TEXT)",
                WAITING_EACH,
            ),
        ]:
            item = f"notification IN (SELECT id FROM seed_notifications WHERE event = '{id}')"
            its_message = f"id IN (SELECT message FROM seed_items WHERE {item})"
            loader.copy("events", f"id = '{id}'", numbers, id=evt, key=key, audience=f"""'["' || {who} || '"]'""")
            loader.copy("notifications", f"event = '{id}'", numbers, id="n + 1", recipient=who, event=evt)
            loader.copy("items", item, numbers, notification="n + 1", message=message)
            sums = {"count": str(each), "weight": f"weight * {each}"}
            loader.copy("messages", its_message, messages, id=message, recipient=who, **sums)
        loader.skip_ids(3 * total)
    last = person(people - 1)
    unread, digests = site.app.inbox(last).unread, [each.count for each in site.app.waiting(last)]
    if (unread, digests) != (history_each + WAITING_EACH, [WAITING_EACH]):
        raise Failed(f"the copied rows no longer fit the schema: {unread} unread, and digests of {digests}")


def _seed(site: Installation, due: bool) -> tuple[str, str]:
    """One message that was sent, and one in a digest that is either overdue or six days off."""
    then = datetime.now(UTC) - timedelta(days=7 * due)
    number = 9_999_999
    with Tactful(site.folder / "tactful.toml", database=site.app.settings.database, clock=then.timestamp) as app:
        app.expects_worker = False
        app.set_recipient(person(number), digest_day=f"{then - timedelta(days=1):%A}".lower())
        sent = app.notify(**event(number))
        waiting = app.notify(**event(number) | {"topic": DIGESTED, "key": "seed"})
        app.send_due()
    site.receiver.wait(range(number, number + 1))
    return sent.id, waiting.id


class Loader:
    def __init__(self, connection: sqlite3.Connection | psycopg.Connection) -> None:
        self.execute, self.is_sqlite = connection.execute, isinstance(connection, sqlite3.Connection)

    def copy(self, table: str, where: str, numbers: range, **changes: str) -> None:
        """Repeats the seed's row for each n."""
        columns = [column[0] for column in self.execute(f"SELECT * FROM seed_{table}").description]
        first, last = numbers.start, numbers.stop - 1
        series = (
            f"WITH RECURSIVE s(n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM s WHERE n < {last}) SELECT n FROM s"
            if self.is_sqlite
            else f"SELECT generate_series({first}, {last}) AS n"
        )
        values = ", ".join(changes.get(column, column) for column in columns)
        source = f"(SELECT * FROM seed_{table} WHERE {where}) AS seed CROSS JOIN ({series}) AS series"
        if numbers:
            self.execute(f"INSERT INTO tactful_{table} SELECT {values} FROM {source}")

    def skip_ids(self, last: int) -> None:
        sql = "UPDATE tactful_ids SET last_value = {}" if self.is_sqlite else "SELECT setval('tactful_ids', {})"
        self.execute(sql.format(last))

    def drop_extras(self) -> list[str]:
        """Drops indexes and triggers, and returns the statements that make them again."""
        extras = self.execute(_SQLITE_EXTRAS if self.is_sqlite else _POSTGRES_EXTRAS).fetchall()
        for drop, _ in extras:
            self.execute(drop)
        return [create for _, create in extras]


_SQLITE_EXTRAS = "SELECT 'DROP ' || type || ' ' || name, sql FROM sqlite_master WHERE type <> 'table' AND sql NOT NULL"
_POSTGRES_EXTRAS = """
    SELECT 'DROP INDEX ' || indexname, indexdef FROM pg_indexes WHERE schemaname = 'public' AND indexname !~ '_pkey$'
    UNION ALL SELECT 'DROP TRIGGER ' || tgname || ' ON ' || tgrelid::regclass, pg_get_triggerdef(oid)
    FROM pg_trigger WHERE NOT tgisinternal
"""


@contextmanager
def _loading(url: str) -> Iterator[Loader]:
    if url.startswith("sqlite"):
        connection = sqlite3.connect(url.removeprefix("sqlite:///"), isolation_level=None)
        before = ["PRAGMA synchronous = OFF", "PRAGMA cache_size = -500000", "PRAGMA threads = 2"]
        after = ["PRAGMA synchronous = FULL", "PRAGMA wal_checkpoint(TRUNCATE)"]
    else:
        connection = psycopg.connect(url, autocommit=True)
        before, after = ["SET maintenance_work_mem = '500MB'"], ["VACUUM ANALYZE", "CHECKPOINT"]
    with closing(connection):
        loader = Loader(connection)
        for table in TABLES:
            before += [
                f"CREATE TEMP TABLE seed_{table} AS SELECT * FROM tactful_{table}",
                f"DELETE FROM tactful_{table}",
            ]
        for statement in before:
            connection.execute(statement)
        extras = loader.drop_extras()
        yield loader
        for statement in extras + after:
            connection.execute(statement)
