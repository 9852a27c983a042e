import subprocess
import sys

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
