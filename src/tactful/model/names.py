"""Ids, topics, patterns and audiences.

People type the names of groups and topics, so all spellings that look alike are one name. Ids, keys and threads
are the application's own, and stay exactly as given.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Annotated
from uuid import UUID

from pydantic import BeforeValidator

from tactful.model import limits
from tactful.model.input import shown

OWNER = "owner"
GROUP_PREFIX = "group:"
EVERYONE_MENTIONED = "@all"
BUILT_IN_CHANNELS = ("inbox", "desktop", "sound")

_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# What comes along unseen with pasted text: soft hyphens, zero-width spaces and marks of direction.
# The joiners U+200C and U+200D are not among them, since Persian, Indic scripts and emoji are spelt with those.
INVISIBLE = "\xad\u061c\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069\ufeff"
_AS_SEEN = str.maketrans("\xa0\u2007\u202f", "   ", INVISIBLE)  # no-break spaces become plain ones


def normal_name(name: str) -> str:
    """The spelling in which a group, topic or pattern is stored: Unicode's NFC, with nothing invisible."""
    return name if name.isascii() else unicodedata.normalize("NFC", name.translate(_AS_SEEN))


def parse_name(value: object) -> str:
    if not isinstance(value, str):
        if isinstance(value, bool) or not isinstance(value, int | UUID):
            raise ValueError(f"should be text, an integer or a UUID, not {type(value).__name__}")
        value = str(value)
    if not value or value.isspace():
        raise ValueError("is empty")
    if len(value) > limits.NAME_LENGTH:
        raise ValueError(f"is longer than {limits.NAME_LENGTH} characters")
    if not value.isprintable() and _UNSAFE.search(value):  # the first test is the quicker, and nearly always enough
        raise ValueError(f"{shown(value)} has a control character")
    return value


def _parse_typed_name(value: object) -> str:
    name = parse_name(value)
    return name if name.isascii() else parse_name(normal_name(name))


def _list_of(parse: Callable[[object], str]) -> BeforeValidator:
    """Takes one name or several, and drops repeats."""

    def parse_all(value: object) -> list[str]:
        if isinstance(value, (str, bytes, Mapping)) or not isinstance(value, Iterable):
            return [parse(value)]
        names: dict[str, None] = {}
        for position, each in enumerate(value):
            if position == limits.AUDIENCE:
                raise ValueError(f"has more than {limits.AUDIENCE:,} ids; use a group")
            try:
                names[parse(each)] = None
            except ValueError as error:
                raise ValueError(f"entry {position + 1} {error}") from None
        return list(names)

    return BeforeValidator(parse_all, json_schema_input_type=str | list[str])


def _check_unpadded(name: str) -> str:
    # A padded name is refused and not trimmed, since in the application "ada " may be somebody else than "ada".
    if name.strip() != name:
        raise ValueError(f"{shown(name)} has a space before or after the name")
    return name


def _parse_group(value: object) -> str:
    name = _parse_typed_name(value)
    if name == GROUP_PREFIX:
        raise ValueError(f"{GROUP_PREFIX!r} lacks the group's name")
    return _check_unpadded(name.removeprefix(GROUP_PREFIX))


def _parse_person(value: object) -> str:
    id = parse_name(value)
    if id.startswith(GROUP_PREFIX):
        raise ValueError(f"{shown(id)} names a group, where a recipient is needed")
    return _check_unpadded(id)


def _parse_person_or_group(value: object) -> str:
    name = parse_name(value)
    if name.lstrip(INVISIBLE).startswith(GROUP_PREFIX):
        return GROUP_PREFIX + _parse_group(name)
    return _check_unpadded(name)


def _parse_topic(value: object) -> str:
    topic = _parse_typed_name(value)
    if "*" in topic:
        raise ValueError(f"{shown(topic)} is a pattern, where a topic is needed")
    return topic.strip()


def _parse_pattern(value: object) -> str:
    return check_pattern(_parse_typed_name(value).strip())


def check_pattern(pattern: str) -> str:
    if pattern != "*" and "*" in pattern.removesuffix(".*"):
        raise ValueError(f"{shown(pattern)} is not a pattern: use an exact name, 'prefix.*' or '*'")
    return pattern


@lru_cache(maxsize=4096)
def patterns_of(topic: str) -> tuple[str, ...]:
    """The patterns that match a topic, or that cover a pattern, most specific first."""
    parts = topic.split(".")
    wider = [".".join([*parts[:depth], "*"]) for depth in range(len(parts) - 1, -1, -1)]
    return tuple(dict.fromkeys([topic, *wider]))


Name = Annotated[str, BeforeValidator(parse_name)]
Names = Annotated[list[str], _list_of(parse_name)]
RecipientId = Annotated[str, BeforeValidator(_parse_person)]
RecipientIds = Annotated[list[str], _list_of(_parse_person)]
GroupName = Annotated[str, BeforeValidator(_parse_group)]
GroupNames = Annotated[list[str], _list_of(_parse_group)]
Audience = Annotated[list[str], _list_of(_parse_person_or_group)]
Topic = Annotated[str, BeforeValidator(_parse_topic)]
Pattern = Annotated[str, BeforeValidator(_parse_pattern)]
