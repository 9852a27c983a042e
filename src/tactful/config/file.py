"""Reading `tactful.toml`."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tactful.config.settings import Settings
from tactful.config.tables import build_settings
from tactful.model.errors import ConfigError, InvalidInput

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")


def settings_from_file(path: Path, database: str | None) -> Settings:
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path}: is not valid TOML: {error}") from None
    try:
        return replace(settings_from_tables(tables, path.absolute().parent, database), file=path.absolute())
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def settings_from_tables(tables: Mapping[str, object], folder: Path, database: str | None) -> Settings:
    try:
        overridden = {key: value for key, value in tables.items() if not (database and key == "database")}
        return build_settings(_expand(overridden, "") | ({"database": database} if database else {}), folder)
    except InvalidInput as error:
        raise ConfigError(str(error)) from None


def _expand(value: object, key: str) -> Any:
    def variable(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            raise InvalidInput(f"the environment variable {found[1]} is not set", key.removeprefix("."))
        return os.environ[found[1]]

    match value:
        case str():
            return _VARIABLE.sub(variable, value)
        case Mapping():
            return {name: _expand(each, f"{key}.{name}") for name, each in value.items()}
        case list():
            return [_expand(each, key) for each in value]
    return value
