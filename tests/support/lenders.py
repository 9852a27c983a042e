"""Connections as callers lend them, with rows and codecs that Tactful must not rely on."""

import json
from contextlib import asynccontextmanager, closing, contextmanager
from functools import partial

import pytest


@contextmanager
def psycopg_connection(url):
    psycopg = pytest.importorskip("psycopg")
    options = {"row_factory": psycopg.rows.dict_row, "cursor_factory": psycopg.ClientCursor}
    with closing(psycopg.connect(url, **options)) as connection:
        connection.adapters.register_loader("int8", psycopg.types.string.TextLoader)
        connection.adapters.register_dumper(str, psycopg.types.string.StrDumper)
        yield connection


@contextmanager
def psycopg2_connection(url):
    psycopg2, extras = pytest.importorskip("psycopg2"), pytest.importorskip("psycopg2.extras")
    with closing(psycopg2.connect(url, cursor_factory=extras.RealDictCursor)) as connection:
        psycopg2.extensions.register_type(psycopg2.extensions.BYTES, connection)
        yield connection


@asynccontextmanager
async def async_psycopg_connection(url):
    psycopg = pytest.importorskip("psycopg")
    async with await psycopg.AsyncConnection.connect(url, row_factory=psycopg.rows.dict_row) as connection:
        yield connection, connection.commit, connection.rollback


@asynccontextmanager
async def asyncpg_connection(url, pooled=False):
    asyncpg = pytest.importorskip("asyncpg")
    pool = asyncpg.create_pool(url, min_size=1, statement_cache_size=0 if pooled else 100)
    async with pool, pool.acquire() as proxy:
        connection = proxy if pooled else proxy._con
        await connection.set_type_codec("json", encoder=json.dumps, decoder=json.loads, schema="pg_catalog")
        await connection.execute("BEGIN")
        yield connection, *(partial(connection.execute, f"{end}; BEGIN") for end in ("COMMIT", "ROLLBACK"))
        await connection.execute("ROLLBACK")


@asynccontextmanager
async def async_sqlalchemy(driver, kind, url):
    from sqlalchemy import NullPool
    from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

    module = pytest.importorskip(driver)
    connect = partial(module.connect if driver == "asyncpg" else module.AsyncConnection.connect, url)
    engine = create_async_engine(f"postgresql+{driver}://", async_creator=connect, poolclass=NullPool)
    async with engine.connect() if kind == "connection" else AsyncSession(engine) as connection:
        yield connection, connection.commit, connection.rollback


# Each gives a connection, and the ways to commit and to roll back.
ASYNC_LENDERS = {
    "psycopg": async_psycopg_connection,
    "asyncpg": asyncpg_connection,
    "asyncpg pool": partial(asyncpg_connection, pooled=True),
    **{
        f"SQLAlchemy {kind} on {driver}": partial(async_sqlalchemy, driver, kind)
        for driver in ("psycopg", "asyncpg")
        for kind in ("connection", "session")
    },
}
