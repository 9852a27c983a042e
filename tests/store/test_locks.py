"""Named locks, shard locks and savepoints."""

from contextlib import closing

import pytest

from tactful.model.errors import StorageError
from tactful.store.drivers import open_database
from tactful.store.tables import meta


def test_only_free_locks_are_taken_without_waiting(postgres_url):
    def other(tx):
        return (
            tx.lock_shards("queue", [5, 3, 2, 1, 5], wait=False),
            tx.lock_shards("another", [1], wait=False),
            tx.lock("rules", wait=False, shared=True),
            tx.lock("rules", wait=False),
        )

    def holder(tx):
        assert tx.lock_shards("queue", [3, 1]) == [1, 3]
        assert tx.lock("rules", shared=True)
        return database.run("write", other)

    with closing(open_database(postgres_url, 30)) as database:
        assert database.run("write", holder) == ([2, 5], [1], True, False)
        assert database.run("write", other) == ([1, 2, 3, 5], [1], True, True)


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
