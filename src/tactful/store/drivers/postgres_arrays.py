"""Lists as the text of PostgreSQL arrays, which every driver can send, and far quicker than it adapts a list."""

import math
from collections.abc import Sequence
from types import NoneType
from typing import Any

from tactful.store.drivers.transaction import to_json

_JSON_TYPES = {str, int, float, NoneType}


def array_literal(values: Sequence[Any]) -> str:
    kinds = set(map(type, values))
    if kinds <= _JSON_TYPES:
        # A JSON list is an array but for its brackets, its escapes, and the null that it writes for infinity.
        listed = to_json(values)
        has_lost_number = float in kinds and "null" in listed and any(map(_is_not_finite, values))
        if "\\" not in listed and not has_lost_number:
            return "{" + listed[1:-1] + "}"
    return "{" + ",".join(map(_element, values)) + "}"


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    return str(int(value) if isinstance(value, int) else value)


def _element(value: object) -> str:
    return "NULL" if value is None else '"' + as_text(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _is_not_finite(value: object) -> bool:
    return isinstance(value, float) and not math.isfinite(value)
