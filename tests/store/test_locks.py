"""Named locks, shard locks and savepoints."""

from contextlib import closing

import pytest

from tactful.model.errors import StorageError
from tactful.store.drivers import open_database
from tactful.store.drivers.database import Contended
from tactful.store.tables import meta


def test_only_free_locks_are_taken_without_waiting(postgres_url):
    def other(tx):
        return tx.lock("rules", wait=False, shared=True), tx.lock("rules", wait=False)

    def holder(tx):
        assert tx.lock("rules", shared=True)
        return database.run("write", other)

    with closing(open_database(postgres_url, 30)) as database:
        assert database.run("write", holder) == (True, False)
        assert database.run("write", other) == (True, True)


def test_a_shard_lock_keeps_out_only_its_own_name_and_number(postgres_url):
    def is_free(name, numbers):
        try:
            database.run("write", lambda tx: tx.lock_shards(name, numbers), impatient=True)
        except Contended:
            return False
        return True

    def holder(tx):
        tx.lock_shards("queue", [3, 1])
        return is_free("queue", [5, 2, 5]), is_free("another", [1]), is_free("queue", [2, 3])

    with closing(open_database(postgres_url, 30)) as database:
        assert database.run("write", holder) == (True, True, False)
        assert is_free("queue", [1, 3])


def test_a_savepoint_undoes_only_its_own_block(database_url):
    def work(tx):
        with tx.savepoint():
            meta.put(tx, "a", "kept")
            with pytest.raises(Exception, match="nowhere"), tx.savepoint():
                meta.put(tx, "a", "undone")
                tx.run("DELETE FROM nowhere")
        with pytest.raises(StorageError), tx.savepoint():
            meta.put(tx, "a", "undone")
            raise StorageError("no")

    with closing(open_database(database_url, 30)) as database:
        database.run("write", work)
        assert database.run("read", lambda tx: meta.get(tx, "a")) == "kept"
