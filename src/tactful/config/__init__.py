"""Settings, from a file, from tables or from the environment."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from tactful.config.environment import settings_from_environment
from tactful.config.file import settings_from_file, settings_from_tables
from tactful.config.settings import Settings
from tactful.config.tables import database_url
from tactful.model.errors import ConfigError

Config = Settings | Mapping[str, object] | str | os.PathLike[str] | None

FILE_NAME = "tactful.toml"


def load_settings(config: Config = None, database: str | None = None) -> Settings:
    """`config` is a file's path or its tables. Without it: TACTFUL_CONFIG, ./tactful.toml, the environment."""
    if isinstance(config, Settings):
        return replace(config, database=_given(database, "database")) if database else config
    if database:
        database = _given(database, "database")
    elif variable := os.environ.get("TACTFUL_DATABASE", "").strip():
        database = _given(variable, "TACTFUL_DATABASE")
    if isinstance(config, Mapping):
        return settings_from_tables(config, Path.cwd(), database)
    named = config or os.environ.get("TACTFUL_CONFIG", "").strip()
    if named or Path(FILE_NAME).exists():
        return settings_from_file(Path(named or FILE_NAME), database)
    return settings_from_environment(os.environ, database)


def _given(database: str, source: str) -> str:
    try:
        return database_url(database, Path.cwd())
    except ValueError as error:
        raise ConfigError(f"{source}: {error}") from None
