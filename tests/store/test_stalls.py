"""A process that freezes inside a transaction must not keep its locks."""

import subprocess
import sys

from tactful import Tactful
from tests.support.server import eventually

# The answer is larger than the socket's buffers, so the server is not idle but stuck in writing it.
FREEZE_IN_MID_ANSWER = """
import os, signal, sys, tactful
def freeze(work):
    work.tx.lock("fan-out")
    work.tx._executor.connection.pgconn.send_query(b"SELECT repeat('x', 1000000) FROM generate_series(1, 100)")
    print(flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
tactful.Tactful({"lease": 1}, database=sys.argv[1]).engine.write(freeze)
"""


def test_workers_free_the_locks_of_a_process_frozen_in_mid_statement(postgres_url):
    with subprocess.Popen([sys.executable, "-c", FREEZE_IN_MID_ANSWER, postgres_url], stdout=subprocess.PIPE) as frozen:
        try:
            assert frozen.stdout.readline()
            with Tactful({"lease": 1}, database=postgres_url) as app, app.background():
                assert eventually(lambda: app.engine.write(lambda work: work.tx.lock("fan-out", wait=False)))
        finally:
            frozen.kill()
