import sys

import pytest

MISSING = {
    "postgres": ("psycopg", "tactful.store.drivers.postgres", 'database = "postgresql://127.0.0.1/unused"'),
    "amqp": ("aio_pika", "tactful.broker.consuming", '[amqp]\nurl = "amqp://127.0.0.1/unused"'),
    "apprise": ("apprise", "tactful.channels.apprise", '[channels.other]\ntype = "apprise"'),
}


@pytest.fixture(params=MISSING)
def install(request, monkeypatch, configure, hook):
    """Configures a feature whose library cannot be imported, and gives the command that mends it."""
    library, user, text = MISSING[request.param]
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, user, raising=False)
    configure(text, hook=hook.channel)
    return f"pip install 'tactful[{request.param}]'"


@pytest.mark.parametrize("command", [["worker"], ["serve", "--port", "0"]], ids=" ".join)
def test_a_missing_extra_is_named_in_one_line(run, install, command):
    result = run(*command, status=1)
    [line] = result.err.splitlines()
    assert (result.out, line.rpartition(": ")[2]) == ("", install)


def test_doctor_gives_the_command_as_the_remedy(run, install):
    assert f"To mend: {install}" in run("doctor", status=1).out
