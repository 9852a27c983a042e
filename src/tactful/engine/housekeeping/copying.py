"""Moving an installation from SQLite to PostgreSQL, and going back."""

from contextlib import closing
from pathlib import Path

from tactful.config.tables import database_url
from tactful.engine.core import Engine, UnitOfWork
from tactful.model.errors import ConfigError, InvalidInput, StorageError
from tactful.store.drivers import open_database
from tactful.store.drivers.transaction import Transaction
from tactful.store.maintenance import copying
from tactful.store.tables import workers

_LONGEST_IDLE = 600.0  # of the target's transaction, while it waits for the source's lock


def copy_to(engine: Engine, url: str) -> dict[str, int]:
    """Copies everything or nothing, and retires the source. Returns the rows of each table.

    The source is locked throughout and commits first, so at no moment can both databases take events or send.
    """
    if not engine.settings.database.startswith("sqlite:///"):
        raise ConfigError("only a SQLite database can be copied; to move PostgreSQL, use pg_dump")
    _file_of(engine)
    url, is_retired = _postgres_url(url), False

    def fill(target: Transaction) -> dict[str, int]:
        nonlocal is_retired
        counts = engine.write(_copy_and_retire, target, url)
        is_retired = True
        return counts

    engine.read(_check_no_worker)
    with closing(open_database(url, _LONGEST_IDLE)) as database:
        try:
            return database.run("write", fill)
        except StorageError as error:
            if not is_retired:
                raise
            raise StorageError(
                f"{error}. The copy may not have been committed, and the file is retired. "
                "If the new database is empty, run `tactful migrate --reopen` and copy again"
            ) from None


def reopen(engine: Engine) -> bool:
    """Puts a retired file back in use, as it was at the copy. Returns whether it was retired."""
    if not engine.settings.database.startswith("sqlite:///"):
        raise ConfigError("only a SQLite file can be reopened; point `database` at the file that was copied")
    return copying.reopen(_file_of(engine))


def _file_of(engine: Engine) -> Path:
    if not (file := Path(engine.settings.database.removeprefix("sqlite:///"))).exists():
        raise ConfigError(f"there is no database at {file}")
    return file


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


def _copy_and_retire(work: UnitOfWork, target: Transaction, url: str) -> dict[str, int]:
    _check_no_worker(work)
    tables = copying.tables_of(work.tx, target)
    if used := copying.lock_and_find_used(target, tables):
        raise InvalidInput(f"that database is in use ({used[0]} has rows); name an empty one", "copy-to")
    counts = copying.copy(work.tx, target, tables)
    refusal = (
        f"this database was moved to {_without_secrets(url)}; point `database` there. "
        "To go back to this file as it was, run `tactful migrate --reopen`"
    )
    copying.retire(work.tx, tables, refusal)
    return counts


def _without_secrets(url: str) -> str:
    """A password may stand before the host or among the options, so the URL is built again from safe parts."""
    from psycopg.conninfo import conninfo_to_dict

    parts = conninfo_to_dict(url)
    user, port = (f"{parts['user']}@" if "user" in parts else ""), (f":{parts['port']}" if "port" in parts else "")
    return f"postgresql://{user}{parts.get('host', '')}{port}/{parts.get('dbname', '')}"
