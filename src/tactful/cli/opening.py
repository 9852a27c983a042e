"""Finding the `Tactful` that a command works on."""

import os
import sys
import traceback
from importlib import import_module
from pathlib import Path

from tactful.app.calls import Tactful
from tactful.cli import logs
from tactful.model.errors import ConfigError, TactfulError


def open_app(config: Path | None, target: str | None = None) -> Tactful:
    """`target` is `module:name`. Whatever the application chose, the command decides when to send."""
    logs.silence()
    app = _own_app(target, config) if target else Tactful(config)
    app.inline = app.expects_worker = False
    return app


def _own_app(target: str, config: Path | None) -> Tactful:
    from tactful.app.awaited import AsyncTactful

    module_name, _, name = target.partition(":")
    if config:
        os.environ["TACTFUL_CONFIG"] = str(config)
    found = getattr(_imported(module_name.removesuffix(".py").replace("/", ".")), name or "app", None)
    app = found.sync if isinstance(found, AsyncTactful) else found
    if not isinstance(app, Tactful):
        raise ConfigError(f"--app: {module_name} has no Tactful or AsyncTactful named {name or 'app'}")
    if config and not (app.settings.file and app.settings.file.samefile(config)):
        raise ConfigError(f"--config: {target} names a configuration of its own; leave out one of the two")
    return app


def _imported(module_name: str) -> object:
    sys.path.insert(0, str(Path.cwd()))
    try:
        return import_module(module_name)
    except TactfulError:
        raise
    except Exception as error:
        frames = [each for each in traceback.extract_tb(error.__traceback__)[1:] if "importlib" not in each.filename]
        place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        raise ConfigError(f"--app: importing {module_name} raised {type(error).__name__}: {error}{place}") from None
