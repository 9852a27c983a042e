"""ntfy's action buttons, in JSON or in the short form: `view, Open, https://…; http, Close, https://…, method=PUT`."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import msgspec
from pydantic import ConfigDict, Field, model_validator

from tactful.model import limits
from tactful.model.errors import InvalidInput
from tactful.model.input import InputModel, shown
from tactful.model.names import Name
from tactful.model.words import AnyCase

_LONGEST = 8192
# One term: a key or none, a value in quotation marks or bare, and what ends it.
_TERM = re.compile(
    r"""\s*+(?:(?P<key>[-.\w]++)\s*+=\s*+)?+"""
    r"""(?:(?P<mark>["'])(?P<quoted>(?:\\(?P=mark)|(?!(?P=mark)).)*+)(?P=mark)\s*+|(?P<bare>(?!["'])[^,;]*+))"""
    r"(?P<end>[,;]|\Z)",
    re.DOTALL,
)
_NEEDS = {"view": "url", "http": "url", "copy": "value"}


class NtfyAction(InputModel):
    """One button, with the fields of ntfy's JSON form."""

    model_config = ConfigDict(extra="ignore")

    action: Annotated[Literal["view", "http", "broadcast", "copy"], AnyCase]
    label: Name
    url: Annotated[str, Field(max_length=limits.URL_LENGTH)] | None = None
    clear: bool | None = None
    method: str | None = None
    headers: dict[str, str] | None = None
    body: str | None = None
    intent: str | None = None
    extras: dict[str, str] | None = None
    value: str | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (needed := _NEEDS.get(self.action)) and not getattr(self, needed):
            raise ValueError(f"the action {self.action} needs a {needed}")
        if self.body and (self.method or "").upper() in ("GET", "HEAD"):
            raise ValueError(f"the method {self.method} takes no body")
        return self


def parse_actions(given: object) -> object:
    """Turns either text form into the list that the JSON form has."""
    if len(given if isinstance(given, str) else msgspec.json.encode(given)) > _LONGEST:
        raise ValueError(f"are longer than {_LONGEST:,} characters")
    if not isinstance(given, str):
        return given
    if not given.lstrip().startswith("["):
        return list(_short_form(given))
    try:
        return msgspec.json.decode(given)
    except (msgspec.DecodeError, RecursionError):
        raise ValueError("start as JSON, but are not valid JSON") from None


def _short_form(text: str) -> Iterator[dict[str, Any]]:
    action: dict[str, Any] = {}
    place = number = 0
    text = text.rstrip().removesuffix(";")
    while place < len(text):
        if not (term := _TERM.match(text, place)):
            raise InvalidInput(f"a quotation mark is unmatched in {shown(text[place:].strip())}")
        value = term["quoted"].replace("\\" + term["mark"], term["mark"]) if term["mark"] else term["bare"].strip()
        unnamed = ["action", "label", _NEEDS.get(str(action.get("action")).lower())]
        key = term["key"] or (unnamed[number] if number < len(unnamed) else None) or ""
        table, _, name = key.partition(".")
        if table in ("headers", "extras") and name:
            action.setdefault(table, {})[name] = value
        elif key.lower() in NtfyAction.model_fields.keys() - {"headers", "extras"}:
            action[key.lower()] = value
        else:
            raise InvalidInput(f"{shown(key or value)} is no part of an action; put text with a comma in quotes")
        place, number = term.end(), number + 1
        if term["end"] == ";" or place == len(text):
            yield action
            action, number = {}, 0
