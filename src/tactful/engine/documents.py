"""A caller's data as the JSON that is stored."""

import msgspec

from tactful.model import limits
from tactful.model.errors import InvalidInput


def as_json(value: object, field: str) -> bytes:
    """`value` as it is stored, if it is within the limits on content."""
    too_deep = f"is nested more than {limits.NESTING} levels deep"
    try:
        document = msgspec.json.encode(value)
    except RecursionError:
        raise InvalidInput(too_deep, field) from None
    except UnicodeError:
        raise InvalidInput("has a broken character (half of a surrogate pair)", field) from None
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"cannot be stored as JSON: {error}", field) from None
    if len(document) > limits.CONTENT_BYTES:
        raise InvalidInput(f"makes the content larger than {limits.CONTENT_BYTES // 1024} KiB", field)
    try:
        msgspec.json.decode(document)  # what no worker could read back must not be accepted
    except RecursionError:
        raise InvalidInput(too_deep, field) from None
    except msgspec.DecodeError as error:
        raise InvalidInput(f"cannot be stored as JSON: {error}", field) from None
    if document.count(b"{") + document.count(b"[") > limits.NESTING:
        level = [value]
        for _ in range(limits.NESTING):
            level = [inner for each in level for inner in _inside(each)]
        if any(isinstance(each, dict | list | tuple) for each in level):
            raise InvalidInput(too_deep, field)
    return document


def _inside(value: object) -> list[object]:
    if isinstance(value, msgspec.Struct):  # an event's own fields are not a level of its data
        return [inner for field in msgspec.structs.astuple(value) for inner in _inside(field)]
    if isinstance(value, dict):
        return list(value.values())
    return list(value) if isinstance(value, list | tuple) else []
