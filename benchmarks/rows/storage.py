"""What a sent message leaves in the database."""

from collections.abc import Iterator

from benchmarks.options import Options
from benchmarks.results import Figure
from benchmarks.support.databases import connect
from benchmarks.support.installation import installed
from benchmarks.workload import chunks, event

TARGETS = {"sqlite": 290, "postgres": 561}
_CONTENT = "SELECT sum(length(content) + length(topic) + length(audience)) FROM tactful_events"
_SIZE = {
    "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
    "postgres": "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables",
}
_TABLES = "SELECT string_agg(relname, ', ') FROM pg_stat_user_tables"  # which spares the catalogs
_COMPACT = {"sqlite": "VACUUM", "postgres": "VACUUM FULL"}


def storage(options: Options) -> Iterator[Figure]:
    """Each message is from an event of its own, to another person. Its content is all that the caller gave."""
    count = options.scaled(20_000)
    for store in options.stores:
        with installed(store) as site, connect(site.app.settings.database) as connection:

            def value(sql: str) -> int:
                return int(connection.execute(sql).fetchall()[0][0])

            empty = value(_SIZE[store])
            with site.worker():
                for some in chunks(range(count)):
                    site.app.notify_many(map(event, some))
                site.receiver.wait(range(count))
            content, as_left = value(_CONTENT), value(_SIZE[store])
            tables = f" {connection.execute(_TABLES).fetchall()[0][0]}" if store == "postgres" else ""
            connection.execute(_COMPACT[store] + tables)
            beyond = [(size - empty - content) / count for size in (value(_SIZE[store]), as_left)]
        note = f"after {_COMPACT[store]}, and {beyond[1]:,.0f} before; the content is {content / count:.0f}"
        yield Figure("Storage per message beyond its content", store, beyond[0], "bytes", None, TARGETS[store], note)
