"""The API key: from the environment, or made at first start and kept in a file."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from tactful.engine.calls.keys import new_secret
from tactful.model.errors import ConfigError

VARIABLE = "TACTFUL_API_KEY"


class ApiKey(NamedTuple):
    """The server's own API key, and where it came from."""

    value: str
    source: str  # the variable or the file, which is safe to show


def api_key(folder: Path) -> ApiKey:
    if value := os.environ.get(VARIABLE, "").strip():
        return _checked(value, VARIABLE)
    file = folder / "tactful.key"
    try:
        if not file.exists():
            _make(file)
        return _checked(file.read_text("utf-8-sig", "replace").strip(), str(file))
    except OSError as error:
        raise ConfigError(f"cannot keep the API key in {file}: {error.strerror}; set {VARIABLE} instead") from None


def _make(file: Path) -> None:
    """The file appears whole or not at all, and of servers that start together the first wins."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile("w", dir=file.parent) as draft:  # which only its owner can read
        draft.write(f"{new_secret()}\n")
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, file)


def _checked(value: str, source: str) -> ApiKey:
    if not (value and value.isascii() and value.isprintable()):
        raise ConfigError(f"the API key in {source} should be one line of ASCII text, since it travels in a header")
    return ApiKey(value, source)
