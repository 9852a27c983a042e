"""Millions of rows in a minute or two: Tactful writes one person's, and SQL copies them for everyone."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import psycopg

from benchmarks.support.databases import connect
from benchmarks.support.installation import Installation
from benchmarks.support.processes import Failed
from benchmarks.support.setup import DIGESTED
from benchmarks.workload import chunks, event, person
from tactful.model import ids

WAITING_EACH = 10
TABLES = ("events", "profiles", "search_terms", "recipients", "notifications", "items", "queue", "history")
_FIRST_EVENT = 4 * 10**17
_SEED = 9_999_999  # the person whose rows are copied


def event_id(number: int) -> str:
    return ids.event_id(_FIRST_EVENT + number)


def fill(site: Installation, people: int, history_each: int, due: bool) -> None:
    """Item n is for person n modulo `people`. The history comes first; the items that wait have n as their key."""
    sent, opening, joining = _seed(site, due)
    history, total = people * history_each, people * (history_each + WAITING_EACH)
    who = f"'person-' || substr(CAST(10000000 + n % {people} AS TEXT), 2)"
    single, digest = f"{total + 1} + n", f"{2 * total + 1} + n % {people}"
    with _loading(site.app.settings.database) as loader:
        loader.copy("profiles", "TRUE", range(people), id=who, profile=f"replace(profile, id, {who})")
        loader.copy("search_terms", "term = recipient", range(people), term=who, recipient=who)
        loader.copy("recipients", "TRUE", range(people), id=who)
        for seed, numbers, message, key in [
            (sent, range(history), single, "NULL"),
            (opening, range(history, history + people), digest, "CAST(n AS TEXT)"),
            (joining, range(history + people, total), digest, "CAST(n AS TEXT)"),
        ]:
            number, routes = f"{_FIRST_EVENT} + n", f"""'{{"webhook":' || ({message}) || '}}'"""
            loader.copy("events", f"id = {seed}", numbers, id=number, key=key, audience=f"""'["' || {who} || '"]'""")
            own = {"id": "n + 1", "recipient": who, "event": number, "routes": routes}
            loader.copy("notifications", f"event = {seed}", numbers, **own)
            item = f"notification IN (SELECT id FROM seed_notifications WHERE event = {seed})"
            loader.copy("items", item, numbers, notification="n + 1", message=message)
        loader.copy("history", "TRUE", range(history), id=single, recipient=who, first="n + 1 + 0 * first")
        sums = {"count": str(WAITING_EACH), "size_bytes": f"size_bytes * {WAITING_EACH // 2}"}
        own = {"id": digest, "recipient": who, "first": f"{history + 1} + n + 0 * first"}
        loader.copy("queue", "TRUE", range(people), lane_key=loader.lane_keys(people), **own, **sums)
        loader.skip_ids(3 * total)
    _check(site, people - 1, history_each, event_id(total - 1))


def _seed(site: Installation, due: bool) -> list[int]:
    """One message that was sent, and two items in a digest that is either overdue or six days off."""
    ago = timedelta(days=7 * due)
    with site.in_the_past(ago) as app:
        app.set_recipient(person(_SEED), digest_day=f"{datetime.now(UTC) - ago - timedelta(days=1):%A}".lower())
        events = [event(_SEED), *(event(_SEED) | {"topic": DIGESTED, "key": key} for key in "ab")]
        receipts = [app.notify(**each) for each in events]
        app.send_due()
    site.receiver.wait(range(_SEED, _SEED + 1))
    return [ids.event_number(receipt.id) for receipt in receipts]


def _check(site: Installation, number: int, history_each: int, waiting_event: str) -> None:
    who = person(number)
    found = {
        "unread": site.app.inbox(who).unread,
        "digests": [each.count for each in site.app.waiting(who)],
        "messages": len(site.app.messages(recipient=who, limit=1_000).items),
        "beside an item": [each.others for each in site.app.explain(waiting_event).fates if each.channel == "webhook"],
    }
    if list(found.values()) != [history_each + WAITING_EACH, [WAITING_EACH], history_each + 1, [WAITING_EACH - 1]]:
        raise Failed(f"the copied rows no longer fit the schema: {found}")


class Loader:
    """Copies rows from the temporary tables that hold the seed's."""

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

    def lane_keys(self, people: int) -> str:
        """An expression for person n's key of the seed's lane. It is a hash that SQL cannot compute."""
        [(channel, lane)] = self.execute("SELECT channel, lane FROM seed_queue").fetchall()
        self.execute("CREATE TEMP TABLE lane_keys (person INTEGER PRIMARY KEY, hash BIGINT)")
        for some in chunks(range(people)):
            rows = ", ".join(f"({number}, {ids.key_of(person(number), channel, lane)})" for number in some)
            self.execute(f"INSERT INTO lane_keys VALUES {rows}")
        return "(SELECT hash FROM lane_keys WHERE person = n)"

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
    SELECT 'DROP INDEX ' || indexname, indexdef FROM pg_indexes
    WHERE schemaname = 'public' AND indexname NOT IN (SELECT conname FROM pg_constraint)
    UNION ALL SELECT 'DROP TRIGGER ' || tgname || ' ON ' || tgrelid::regclass, pg_get_triggerdef(oid)
    FROM pg_trigger WHERE NOT tgisinternal
"""


@contextmanager
def _loading(url: str) -> Iterator[Loader]:
    if url.startswith("sqlite"):
        before = ["PRAGMA synchronous = OFF", "PRAGMA cache_size = -500000", "PRAGMA threads = 2"]
        after = ["PRAGMA synchronous = FULL", "PRAGMA wal_checkpoint(TRUNCATE)"]
    else:
        before, after = ["SET maintenance_work_mem = '500MB'"], ["VACUUM ANALYZE", "CHECKPOINT"]
    with connect(url) as connection:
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
