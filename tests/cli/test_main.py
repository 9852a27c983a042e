import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from tactful.cli import cli

COMMAND = [sys.executable, "-m", "tactful"]
MANUAL = (Path(__file__).parents[2] / "docs" / "cli.md").read_text()


def walk(command, path=()):
    yield path, command
    for name, each in getattr(command, "commands", {}).items():
        yield from walk(each, (*path, name))


COMMANDS = dict(walk(get_command(cli)))


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_each_command_has_an_example_and_is_in_the_manual(run, path):
    name = " ".join(["tactful", *path])
    assert name in run(*path, "--help").out.partition("Examples:")[2]
    options = [each.opts[0] for each in COMMANDS[path].params if each.opts[0][0] == "-" and not each.hidden]
    assert [each for each in [name, *options] if each not in MANUAL] == []
    assert "--config" in options or hasattr(COMMANDS[path], "commands")


def test_help_loads_none_of_the_engine():
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"pydantic", "rich", "asyncio", "tactful.engine"}


def test_version(run):
    assert run("--version").out.startswith("tactful 0.")


def test_completion(run, monkeypatch):
    for name, value in {"_TACTFUL_COMPLETE": "complete_bash", "COMP_WORDS": "tactful s", "COMP_CWORD": "1"}.items():
        monkeypatch.setenv(name, value)
    assert sorted(run().out.split()) == ["schedules", "send", "serve", "simulate", "suppressions"]


def test_an_error_is_one_line(refused, write):
    assert refused("messages", "--config", "absent.toml") == "absent.toml: No such file or directory"
    assert refused("send", "--file", "absent.jsonl") == "absent.jsonl: No such file or directory"
    write("tactful.toml", 'timezon = "UTC"')
    assert refused("messages") == "tactful.toml: timezon: unknown key; did you mean 'timezone'?"


def test_users_text_cannot_steer_the_terminal(run, hook):
    title = "[bold]\x1b]0;x\x07\x9b2J\u202e"
    id = run("send", title, "--json").json["id"]
    for arguments in [("messages",), ("messages", "--json"), ("explain", id), ("explain", id, "--json")]:
        out = run(*arguments).out
        assert "[bold]" in out
        assert not set(out) & set("\x1b\x07\x9b\u202e")
    assert run("explain", id, "--json").json["title"] == title


def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "messages"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_ctrl_c_ends_it_quietly_with_nothing_stored(run, start):
    os.mkfifo("calls")
    sending = start("send", "--file", "calls")
    with Path("calls").open("w") as calls:  # opens once the command reads
        print('{"title": "Hi"}', file=calls, flush=True)
        sending.send_signal(signal.SIGINT)
        assert (sending.wait(60), sending.rest()) == (130, "")
    assert run("explain", "--to", "owner", "--json").json == []
