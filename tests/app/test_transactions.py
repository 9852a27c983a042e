"""`connection=`: the event lives or dies with the caller's own transaction."""

import sqlite3
from contextlib import closing, contextmanager

import django.db
import pytest
import sqlalchemy
from django.conf import settings as django_settings
from django.db.utils import ConnectionHandler
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from tactful import AsyncTactful, InvalidInput, KeyConflict, Tactful

psycopg = pytest.importorskip("psycopg")


def is_sqlite(url):
    return url.startswith("sqlite")


def for_sqlalchemy(url):
    return url.replace("postgresql:", "postgresql+psycopg:")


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
def sqlalchemy_connection(url):
    with sqlalchemy.create_engine(for_sqlalchemy(url), poolclass=sqlalchemy.NullPool).connect() as connection:
        yield connection


@contextmanager
def sqlalchemy_session(url):
    with Session(sqlalchemy.create_engine(for_sqlalchemy(url), poolclass=sqlalchemy.NullPool)) as session:
        yield session


def titles(app):
    return [item.title for item in app.inbox("ada").items]


@pytest.fixture
def app(database_url):
    with Tactful({}, database=database_url) as app:
        yield app


@pytest.mark.parametrize("lender", [driver, sqlalchemy_connection, sqlalchemy_session])
def test_an_event_counts_from_the_callers_commit_and_not_after_a_rollback(app, database_url, lender):
    with lender(database_url) as connection:
        app.notify("news", to="ada", title="undone", key="k", connection=connection)
        connection.rollback()
        app.notify_many([{"topic": "news", "to": "ada", "title": t, "key": t} for t in "kl"], connection=connection)
        assert titles(app) == []
        connection.commit()
    assert titles(app) == ["l", "k"]


def test_django_in_atomic_blocks_savepoints_and_autocommit(app, database_url, monkeypatch):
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

    def tell(title):
        app.notify("news", to="ada", title=title, connection=django.db.connection)

    with closing(django.db.connection):
        with django.db.transaction.atomic():
            tell("committed")
            with django.db.transaction.atomic():
                tell("undone")
                django.db.transaction.set_rollback(True)
        tell("autocommit")
    assert titles(app) == ["autocommit", "committed"]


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


@pytest.mark.parametrize("lender", ["psycopg", "connection", "session"])
async def test_async_connections(postgres_url, lender):
    if lender == "psycopg":
        opening = await psycopg.AsyncConnection.connect(postgres_url)
    else:
        engine = create_async_engine(for_sqlalchemy(postgres_url), poolclass=sqlalchemy.NullPool)
        opening = engine.connect() if lender == "connection" else AsyncSession(engine)
    async with AsyncTactful({}, database=postgres_url) as app, opening as connection:
        await app.notify("news", to="ada", title="undone", connection=connection)
        await connection.rollback()
        await app.notify_many([{"topic": "news", "to": "ada", "title": title} for title in "AB"], connection=connection)
        assert titles(app.sync) == []
        await connection.commit()
        assert titles(app.sync) == ["B", "A"]


async def test_a_blocking_connection_serves_an_async_caller(database_url):
    async with AsyncTactful({}, database=database_url) as app:
        with driver(database_url) as connection:
            await app.notify("news", to="ada", title="A", connection=connection)
            connection.commit()
        assert titles(app.sync) == ["A"]
