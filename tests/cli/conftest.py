import gc
import json
import logging
import os
import queue
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from tactful.cli import main
from tests.support.fakes.http import HttpRecorder


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def json_lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs a command in this process, and checks its exit status."""
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.getLogger("tactful"), "handlers", [])
    level, thresholds = logging.getLogger("tactful").level, gc.get_threshold()

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ending:
            main([str(each) for each in arguments])
        result = Result(ending.value.code or 0, *capsys.readouterr())
        assert result.status == status, result
        return result

    yield run
    gc.unfreeze()
    gc.set_threshold(*thresholds)
    logging.getLogger("tactful").setLevel(level)
    logging.captureWarnings(False)
    sys.modules.pop("shop", None)


@pytest.fixture
def refused(run):
    """Runs a command that must fail with one line, and returns that line."""

    def refused(*arguments):
        [line] = run(*arguments, status=1).err.splitlines()
        return line.removeprefix("tactful: ")

    return refused


@pytest.fixture
def configure():
    """Writes a configuration with these channels, after any other text."""

    def configure(text="", file="tactful.toml", **channels):
        for name, table in channels.items():
            text += f"\n[channels.{name}]\n" + "".join(f"{key} = {json.dumps(each)}\n" for key, each in table.items())
        Path(file).write_text(text)

    return configure


@pytest.fixture
def write():
    """Writes text, or objects as JSON Lines."""

    def write(name, *content):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes("".join(e if isinstance(e, str) else json.dumps(e) + "\n" for e in content).encode())
        return path

    return write


@pytest.fixture
def hook(configure):
    """A receiver behind the channel "hook"."""
    with HttpRecorder() as recorder:
        recorder.channel = {"type": "webhook", "url": recorder.url}
        recorder.titles = lambda: [request.json["data"]["title"] for request in recorder.received]
        configure(hook=recorder.channel)
        yield recorder


class Running(subprocess.Popen):
    """A command in a process group of its own. `heard` reads its standard output and error."""

    def __init__(self, *arguments):
        command = [sys.executable, "-m", "tactful", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        # A shell starts a background job with SIGINT ignored, which a child would inherit. A handler is not inherited.
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        super().__init__(command, env=dict(os.environ), text=True, start_new_session=True, **pipes)
        signal.signal(signal.SIGINT, handler)
        self._lines = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self.stdout:
            for line in self.stdout:
                self._lines.put(line)
        self._lines.put(None)

    def heard(self, words):
        while (line := self._lines.get(timeout=60)) is not None:
            assert "Traceback" not in line
            if words in line:
                return line
        raise AssertionError(f"it ended without saying {words!r}")

    def rest(self):
        """Waits until it and all its children have ended."""
        return "".join(iter(lambda: self._lines.get(timeout=60), None))


@pytest.fixture
def start():
    started = []

    def start(*arguments):
        started.append(Running(*arguments))
        return started[-1]

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
