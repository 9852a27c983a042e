"""`init`: writing a first configuration, without leaving behind what was stored before there was one."""

import json
import os
import shlex
import shutil
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from tactful.cli.options import Config, examples
from tactful.cli.output import say
from tactful.model.errors import ConfigError

commands = Typer()

_DATABASE, _KEY = "tactful.db", "tactful.key"


@commands.command(epilog=examples("tactful init", "tactful init --config /etc/tactful/tactful.toml --fresh"))
def init(
    fresh: Annotated[bool, Option("--fresh", help="Start with an empty database and a new API key.")] = False,
    config: Config = None,
) -> None:
    """Write a short, commented configuration.

    If Tactful has run without one, the file keeps that database and API key.
    """
    from tactful.config.environment import settings_from_environment

    path = config or Path(os.environ.get("TACTFUL_CONFIG", "").strip() or "tactful.toml")
    before = settings_from_environment(os.environ, None)
    # A database beside the file is from an earlier configuration, and is the one that the new file is meant for.
    inherits = not fresh and not path.with_name(_DATABASE).exists()
    database, key = before.folder / _DATABASE, before.folder / _KEY
    keeps_database = inherits and database.exists() and not os.environ.get("TACTFUL_DATABASE", "").strip()
    keeps_key = inherits and key.exists() and not path.with_name(_KEY).exists()

    _write_starter(path, database if keeps_database else Path(_DATABASE))
    if keeps_key:
        path.with_name(_KEY).touch(0o600)
        shutil.copyfile(key, path.with_name(_KEY))

    named = f" --config {shlex.quote(str(config))}" if config else ""
    say(f"Wrote {path}. Set up a channel in it, then try `tactful doctor --send owner{named}`.")
    if keeps_database:
        say(f"It keeps the database that was in use without a configuration, {database}.")
    if keeps_key:
        say(f"The API key stays the same, and is now in {path.with_name(_KEY)}.")
    if keeps_database or keeps_key:
        say("For a separate installation, delete what was written here and run `tactful init --fresh`.")
    for channel in before.channels:
        say(f"Variables set up the {channel} channel only while there is no file, so add that channel to this one.")


def _write_starter(path: Path, database: Path) -> None:
    starter = (Path(__file__).parents[1] / "starter.toml").read_text("utf-8")
    url = json.dumps(f"sqlite:///{database}", ensure_ascii=False)  # a JSON string is a TOML string too
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(starter.replace(f'"sqlite:///{_DATABASE}"', url))
    except FileExistsError:
        raise ConfigError(f"{path} exists already, and is left as it is") from None
