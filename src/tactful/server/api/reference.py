"""`/docs`: the OpenAPI document as one page that needs no script and no network."""

import json
import re
import shlex
from functools import cache
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined

from tactful.server.api.openapi import Schema, document
from tactful.server.api.operation import Operation
from tactful.server.api.table import SECTIONS

_SAMPLES = {"id": "ada", "feed": "releases", "name": "admins", "event_id": "$EVENT", "tab": "$TAB"}


class Row(NamedTuple):
    name: str
    kind: str
    is_required: bool
    default: str | None
    inside: list["Row"]


@cache
def page() -> str:
    source = Path(__file__).with_name("reference.html").read_text("utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(source)
    return template.render(info=document()["info"], sections=SECTIONS, fields=_fields, answer=_answer, curl=_curl)


def _described(operation: Operation) -> Schema:
    described: Schema = document()["paths"][operation.path][operation.method.lower()]
    return described


def _fields(operation: Operation) -> list[Row]:
    takes = document()["components"]["schemas"][operation.takes.__name__]
    rows = [row for row in _rows(takes) if f"{{{row.name}}}" not in operation.path]
    return sorted(rows, key=lambda row: not row.is_required)


def _answer(operation: Operation) -> Row | None:
    for media_type, content in _described(operation)["responses"][str(operation.status)].get("content", {}).items():
        kind = _kind(content["schema"]) if media_type == "application/json" else media_type
        return Row("", kind, True, None, _rows(content["schema"]))
    return None


def _rows(schema: Schema) -> list[Row]:
    """The fields of an object, of the objects in a list, or of the first alternative."""
    if "$ref" in schema:
        return _rows(document()["components"]["schemas"][_kind(schema)])
    if inner := schema.get("items") or schema.get("anyOf", [None])[0]:
        return _rows(inner)
    return [
        Row(name, _kind(each), name in schema.get("required", ()), _default(each), _rows(each))
        for name, each in schema.get("properties", {}).items()
    ]


def _default(schema: Schema) -> str | None:
    return json.dumps(schema["default"]) if schema.get("default") not in (None, "") else None


def _kind(schema: Schema) -> str:
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if "anyOf" in schema:
        return " | ".join(_kind(each) for each in schema["anyOf"])
    if "enum" in schema:
        return " | ".join(map(json.dumps, schema["enum"]))
    if "items" in schema:
        return f"{_kind(schema['items'])}[]"
    return {"date-time": "time", "binary": "base64"}.get(schema.get("format", "")) or str(schema.get("type", "any"))


def _curl(operation: Operation) -> str:
    samples = _SAMPLES | {"id": "$TASK"} if operation.name == "get_task" else _SAMPLES
    path = re.sub(r"{(\w+)}", lambda found: samples[found[1]], operation.path)
    method = "" if operation.method == "GET" else f"-X {operation.method} "
    credential = "$TOKEN" if operation.audience == "token" else "$KEY"
    lines = [f'curl {method}"$TACTFUL{path}"', f'-H "Authorization: Bearer {credential}"']
    if operation.example:
        lines.append(f"--json {shlex.quote(json.dumps(operation.example))}")
    return " \\\n  ".join(lines)
