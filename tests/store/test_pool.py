import subprocess
import sys
import threading

import pytest

from tactful.store.drivers.pool import FairSemaphore
from tests.support.server import eventually

# The forks all wait for the connections, and each would get some of them.
FORKS = """
import io, os, threading, time
from tactful.store.drivers.pool import Pool

pool = Pool(io.StringIO, 4)
taken = [pool.take() for _ in range(4)]
threads = [threading.Thread(target=lambda: os.waitpid(os.fork() or os._exit(0), 0)) for _ in range(3)]
for thread in threads:
    thread.start()
for connection in taken:
    time.sleep(0.05)
    pool.give_back(connection)
for thread in threads:
    thread.join()
"""


def test_threads_that_fork_at_once_do_not_wait_for_each_other():
    assert subprocess.run([sys.executable, "-c", FORKS], timeout=30, check=False).returncode == 0


def test_permits_go_out_in_order_of_arrival_and_none_is_lost_to_a_timeout():
    semaphore, served = FairSemaphore(1), []

    def serve(name):
        semaphore.acquire_or_fail()
        served.append(name)
        semaphore.release()

    assert semaphore.acquire(0) and not semaphore.acquire(0.001)
    for number in range(5):
        threading.Thread(target=serve, args=[number]).start()
        eventually(lambda number=number: len(semaphore._waiters) > number)
    semaphore.release()
    serve("the first holder again")
    assert served == [0, 1, 2, 3, 4, "the first holder again"]


GREENLETS = """
from gevent import monkey; monkey.patch_all()
import sys, gevent
from tactful.store.drivers import open_database
from tactful.store.tables import meta

for url in sys.argv[1:]:
    database = open_database(url, 30)
    database.prepare()

    def count(tx):
        tx.lock("count")
        before = int(meta.get(tx, "count") or 0)
        gevent.sleep(0.001)
        meta.put(tx, "count", str(before + 1))

    gevent.joinall([gevent.spawn(database.run, "write", count) for _ in range(30)], raise_error=True)
    assert database.run("read", lambda tx: meta.get(tx, "count")) == "30"
"""


def test_more_greenlets_than_connections_take_turns(sqlite_url, postgres_url):
    pytest.importorskip("gevent")
    subprocess.run([sys.executable, "-c", GREENLETS, sqlite_url, postgres_url], timeout=50, check=True)
