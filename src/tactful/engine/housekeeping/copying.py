"""Moving an installation from SQLite to PostgreSQL."""

from contextlib import closing
from functools import partial
from pathlib import Path

from tactful.config.tables import database_url
from tactful.engine.core import Engine, UnitOfWork
from tactful.model.errors import ConfigError, InvalidInput
from tactful.store.drivers import open_database
from tactful.store.drivers.transaction import Transaction
from tactful.store.maintenance import copying
from tactful.store.tables import workers

_LONGEST_IDLE = 600.0  # of the target's transaction, while the source is read


def copy_to(engine: Engine, url: str) -> dict[str, int]:
    """Copies everything or nothing, and leaves the source as it is. Returns the rows of each table."""
    source = engine.settings.database
    if not source.startswith("sqlite:///"):
        raise ConfigError("only a SQLite database can be copied; to move PostgreSQL, use pg_dump")
    if not (file := Path(source.removeprefix("sqlite:///"))).exists():
        raise ConfigError(f"there is no database at {file} to copy")
    with closing(open_database(_postgres_url(url), _LONGEST_IDLE)) as target:
        engine.read(_check_no_worker)
        return target.run("write", partial(_fill, engine))


def _postgres_url(url: str) -> str:
    if not url.strip().lower().startswith("postgres") or "://" not in url:
        raise InvalidInput('should be "postgresql://USER@HOST/NAME"', "copy-to")
    try:
        return database_url(url, Path())
    except ValueError as error:
        raise InvalidInput(str(error), "copy-to") from None


def _check_no_worker(work: UnitOfWork) -> None:
    if alive := workers.seen_since(work.tx, work.now - workers.SILENCE_UNTIL_DEAD):
        raise ConfigError(
            f"a worker is running (process {alive[0].pid} on {alive[0].host}), and would send what the copy "
            f"sends again. Stop it; one that was killed counts for {workers.SILENCE_UNTIL_DEAD:.0f} s more"
        )


def _fill(engine: Engine, target: Transaction) -> dict[str, int]:
    def copy(work: UnitOfWork) -> dict[str, int]:
        tables = copying.tables_of(work.tx, target)
        if used := copying.lock_and_find_used(target, tables):
            raise InvalidInput(f"that database is in use ({used[0]} has rows); name an empty one", "copy-to")
        return copying.copy(work.tx, target, tables)

    def version() -> int:
        return engine.run("statement", lambda work: copying.version(work.tx))

    before = version()
    counts = engine.read(copy)
    if version() != before:
        raise ConfigError("a program wrote to the database meanwhile, so nothing was copied. Stop it, and try again")
    return counts
