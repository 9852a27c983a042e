"""Copying every table from SQLite to PostgreSQL."""

from collections.abc import Iterable, Iterator

from tactful.store.drivers.transaction import Row, Transaction

_BYTES_AT_ONCE = 2 * 2**20
_OWN_TABLES = r"SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'tactful\_%' ESCAPE '\' ORDER BY name"


def tables_of(source: Transaction, target: Transaction) -> list[str]:
    """The target lacks the table that stands in for a sequence, and any that the host program named like ours."""
    return [table for table in source.column(_OWN_TABLES) if table != "tactful_ids" and target.has_table(table)]


def lock_and_find_used(target: Transaction, tables: list[str]) -> list[str]:
    """The tables that hold more than a new database does."""
    target.run(f"LOCK TABLE {', '.join(tables)} IN ACCESS EXCLUSIVE MODE")
    return [table for table in tables if table != "tactful_meta" and target.rows(f"SELECT 1 FROM {table} LIMIT 1")]


def copy(source: Transaction, target: Transaction, tables: list[str]) -> dict[str, int]:
    target.run("DELETE FROM tactful_meta")  # the source's secrets stand, so links and subscriptions stay valid
    target.run("ALTER TABLE tactful_events DISABLE TRIGGER USER")  # or every event would fan out again
    counts = {table: _copy_table(source, target, table) for table in tables}
    target.run("ALTER TABLE tactful_events ENABLE TRIGGER USER")
    last_id = source.value("SELECT last_value FROM tactful_ids")
    target.run(f"ALTER SEQUENCE tactful_ids RESTART WITH {last_id + 1}")
    target.run(f"ANALYZE {', '.join(tables)}")
    return counts


def version(source: Transaction) -> int:
    """Changes when another connection commits."""
    return int(source.value("PRAGMA data_version"))


def _copy_table(source: Transaction, target: Transaction, table: str) -> int:
    cursor = source.execute(f"SELECT * FROM {table}")
    columns = ", ".join(name for name, *_ in cursor.description)
    return sum(target.insert(table, columns, rows) for rows in _portions(cursor))


def _portions(rows: Iterable[Row]) -> Iterator[list[Row]]:
    portion: list[Row] = []
    size = 0
    for row in rows:
        portion.append(row)
        size += 20 * len(row) + sum(len(value) for value in row if isinstance(value, str))
        if size > _BYTES_AT_ONCE:
            yield portion
            portion, size = [], 0
    yield portion
