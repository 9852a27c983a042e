"""`connection=`: the event lives or dies with the caller's own transaction."""

import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from functools import partial
from itertools import product

import django.db
import pytest
import sqlalchemy
from django.conf import settings as django_settings
from django.db.utils import ConnectionHandler
from sqlalchemy.orm import Session

from tactful import AsyncTactful, InvalidInput, KeyConflict, Tactful
from tests.support.lenders import ASYNC_LENDERS, asyncpg_connection, psycopg2_connection

psycopg = pytest.importorskip("psycopg")


def is_sqlite(url):
    return url.startswith("sqlite")


def sqlalchemy_engine(url, driver):
    return sqlalchemy.create_engine(url.replace("postgresql:", f"postgresql+{driver}:"), poolclass=sqlalchemy.NullPool)


@contextmanager
def driver(url):
    """With rows as a caller may like them, which Tactful must not rely on."""
    if is_sqlite(url):
        connection = sqlite3.connect(url.removeprefix("sqlite:///"))
        connection.row_factory = lambda cursor, row: {"row": row}
    else:
        connection = psycopg.connect(url, row_factory=psycopg.rows.dict_row)
    with closing(connection):
        yield connection


@contextmanager
def sqlalchemy_connection(url, driver="psycopg"):
    with sqlalchemy_engine(url, driver).connect() as connection:
        yield connection


@contextmanager
def sqlalchemy_session(url, driver="psycopg"):
    with Session(sqlalchemy_engine(url, driver)) as session:
        yield session


def titles(app):
    return [item.title for item in app.inbox("ada").items]


@pytest.fixture
def app(database_url):
    with Tactful({}, database=database_url) as app:
        yield app


ON_BOTH = {"driver": driver, "connection": sqlalchemy_connection, "session": sqlalchemy_session}
ON_PSYCOPG2 = {
    "psycopg2": psycopg2_connection,
    "connection on psycopg2": partial(sqlalchemy_connection, driver="psycopg2"),
    "session on psycopg2": partial(sqlalchemy_session, driver="psycopg2"),
}
every_lender = pytest.mark.parametrize(
    ("database_url", "lender"),
    [*product(["sqlite", "postgres"], ON_BOTH), *product(["postgres"], ON_PSYCOPG2)],
    indirect=["database_url"],
)


@every_lender
def test_an_event_counts_from_the_callers_commit_and_not_after_a_rollback(app, database_url, lender):
    with (ON_BOTH | ON_PSYCOPG2)[lender](database_url) as connection:
        app.notify("news", to="ada", title="undone", key="k", connection=connection)
        connection.rollback()
        app.notify_many([{"topic": "news", "to": "ada", "title": t, "key": t} for t in "kl"], connection=connection)
        assert titles(app) == []
        connection.commit()
    assert titles(app) == ["l", "k"]


@pytest.fixture
def django_connection(database_url, monkeypatch):
    if not django_settings.configured:
        django_settings.configure()
        django.setup()
    if is_sqlite(database_url):
        database = {"ENGINE": "django.db.backends.sqlite3", "NAME": database_url.removeprefix("sqlite:///")}
    else:
        options = psycopg.conninfo.conninfo_to_dict(database_url)
        database = {"ENGINE": "django.db.backends.postgresql", "NAME": options.pop("dbname"), "OPTIONS": options}
    monkeypatch.setattr(
        django.db.connections._connections,
        "default",
        ConnectionHandler({"default": database})["default"],
        raising=False,
    )
    with closing(django.db.connection):
        yield django.db.connection


def test_django_in_atomic_blocks_savepoints_and_autocommit(app, django_connection):
    def tell(title):
        app.notify("news", to="ada", title=title, connection=django_connection)

    with django.db.transaction.atomic():
        tell("committed")
        with django.db.transaction.atomic():
            tell("undone")
            django.db.transaction.set_rollback(True)
    tell("autocommit")
    assert titles(app) == ["autocommit", "committed"]


BUY = "INSERT INTO purchases VALUES (1)"


def remind(app):
    """Gives Ada a reminder, and returns a function that shows the purchases and what is left of the reminder."""
    app.engine.write(lambda work: work.tx.run("CREATE TABLE purchases (id INTEGER)"))
    app.notify("cart", to="ada", key="1", title="reminder")
    return lambda: (app.engine.read(lambda work: work.tx.column("SELECT id FROM purchases")), titles(app))


def execute(connection, statement):
    """Awaitable if the connection is async."""
    if type(connection).__module__.startswith("sqlalchemy"):
        return connection.execute(sqlalchemy.text(statement))
    return (connection if hasattr(connection, "execute") else connection.cursor()).execute(statement)


@every_lender
def test_a_purchase_and_the_cancelling_of_its_reminder_end_together(app, database_url, lender):
    standing = remind(app)
    with (ON_BOTH | ON_PSYCOPG2)[lender](database_url) as connection:
        for end, outcome in (connection.rollback, ([], ["reminder"])), (connection.commit, ([1], [])):
            execute(connection, BUY)
            assert app.cancel("cart", "1", connection=connection)
            end()
            assert standing() == outcome


@pytest.mark.parametrize("lender", ASYNC_LENDERS)
async def test_an_awaited_purchase_and_the_cancelling_of_its_reminder_end_together(postgres_url, lender):
    lending = ASYNC_LENDERS[lender](postgres_url)
    async with AsyncTactful({}, database=postgres_url) as app, lending as (connection, commit, rollback):
        standing = remind(app.sync)
        for end, outcome in (rollback, ([], ["reminder"])), (commit, ([1], [])):
            await execute(connection, BUY)
            assert await app.cancel("cart", "1", connection=connection)
            assert standing() == ([], ["reminder"])
            await end()
            assert standing() == outcome


def test_a_purchase_in_django_and_the_cancelling_of_its_reminder_end_together(app, django_connection):
    standing = remind(app)
    for is_undone, outcome in (True, ([], ["reminder"])), (False, ([1], [])):
        with django.db.transaction.atomic():
            execute(django_connection, BUY)
            assert app.cancel("cart", "1", connection=django_connection)
            django.db.transaction.set_rollback(is_undone)
        assert standing() == outcome


def test_a_duplicate_or_a_conflict_leaves_the_callers_transaction_usable(app, database_url):
    first = app.notify("news", to="ada", key="k", title="first")
    with driver(database_url) as connection:
        assert app.notify("news", to="ada", key="k", connection=connection).id == first.id
        with pytest.raises(KeyConflict):
            events = [{"topic": "news", "to": "ada"}, {"topic": "news", "to": "bob", "key": "k"}]
            app.notify_many(events, connection=connection)
        app.notify("news", to="ada", title="last", connection=connection)
        connection.commit()
    assert titles(app) == ["last", "first"]


def test_the_very_first_event_may_come_in_a_transaction_that_has_written(app, database_url, caplog):
    with driver(database_url) as connection:
        connection.execute("CREATE TABLE orders (id INTEGER)")
        connection.commit()
        for ending in (connection.rollback, connection.commit):
            connection.execute("INSERT INTO orders VALUES (1)")
            app.notify("news", to="ada", title=ending.__name__, connection=connection)
            ending()
    assert titles(app) == ["commit"]
    assert caplog.text.count("no worker is running") == 1


def test_a_connection_to_another_database_is_refused(app, _postgres):
    with closing(sqlite3.connect("other.db")) as file, psycopg.connect(_postgres) as server:
        for connection in (file, server, "a string"):
            with pytest.raises(InvalidInput, match=r"^connection: is "):
                app.notify("news", to="ada", connection=connection)


@pytest.mark.parametrize("lender", ASYNC_LENDERS)
async def test_async_connections(postgres_url, lender):
    lending = ASYNC_LENDERS[lender](postgres_url)
    async with AsyncTactful({}, database=postgres_url) as app, lending as (connection, commit, rollback):
        await app.notify("news", to="ada", title="undone", connection=connection)
        await rollback()
        await app.notify_many([{"topic": "news", "to": "ada", "title": title} for title in "AB"], connection=connection)
        assert titles(app.sync) == []
        await commit()
        assert titles(app.sync) == ["B", "A"]


async def test_a_blocking_connection_serves_an_async_caller(database_url):
    async with AsyncTactful({}, database=database_url) as app:
        with driver(database_url) as connection:
            await app.notify("news", to="ada", title="A", connection=connection)
            connection.commit()
        assert titles(app.sync) == ["A"]


@pytest.mark.parametrize("driver", ["asyncpg", "psycopg"])
async def test_blocking_code_under_an_async_session_lends_its_connection(postgres_url, driver):
    lending = ASYNC_LENDERS[f"SQLAlchemy session on {driver}"](postgres_url)
    with Tactful({}, database=postgres_url) as app:
        async with lending as (session, commit, rollback):
            for title, ending in (("undone", rollback), ("kept", commit)):
                await session.run_sync(
                    lambda inner, title=title: app.notify("a", to="ada", title=title, connection=inner)
                )
                await ending()
        assert titles(app) == ["kept"]


async def test_asyncpg_outside_a_transaction_commits_at_once_and_needs_the_async_app(postgres_url):
    async with AsyncTactful({}, database=postgres_url) as app, asyncpg_connection(postgres_url) as (connection, *_):
        await connection.execute("COMMIT")
        await app.notify("news", to="ada", title="A", connection=connection)
        assert (titles(app.sync), connection.is_in_transaction()) == (["A"], False)
        with pytest.raises(InvalidInput, match="only AsyncTactful"):
            app.sync.notify("news", to="ada", connection=connection)


# Django takes psycopg 3 where it finds it, and chooses once in a process.
DJANGO_ON_PSYCOPG2 = """
import sys, django, django.conf, django.db, psycopg2.extensions, tactful
options = psycopg2.extensions.parse_dsn(sys.argv[1])
database = {"ENGINE": "django.db.backends.postgresql", "NAME": options.pop("dbname"), "OPTIONS": options}
django.conf.settings.configure(DATABASES={"default": database})
sys.modules["psycopg"] = None
django.db.connection.ensure_connection()
del sys.modules["psycopg"]
assert isinstance(django.db.connection.connection, psycopg2.extensions.connection)
app = tactful.Tactful({}, database=sys.argv[1])
for title in ("undone", "kept"):
    with django.db.transaction.atomic():
        app.notify("news", to="ada", title=title, connection=django.db.connection)
        django.db.transaction.set_rollback(title == "undone")
"""


def test_django_on_psycopg2(postgres_url):
    subprocess.run([sys.executable, "-c", DJANGO_ON_PSYCOPG2, postgres_url], check=True)
    with Tactful({}, database=postgres_url) as app:
        assert titles(app) == ["kept"]
