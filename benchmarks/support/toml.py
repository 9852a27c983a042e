"""Writing a configuration file."""

import json
from collections.abc import Mapping
from typing import Any


def to_toml(tables: Mapping[str, Any]) -> str:
    return "\n".join(_pairs(tables))


def _pairs(table: Mapping[str, Any]) -> list[str]:
    return [f'"{key}" = {_value(value)}' for key, value in table.items()]


def _value(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(_pairs(value)) + "}"
    return f"[{', '.join(map(_value, value))}]" if isinstance(value, list) else json.dumps(value)
