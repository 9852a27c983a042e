"""Ids, topics, patterns and audiences."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, BeforeValidator

from tactful.model import limits
from tactful.model.input import shown

OWNER = "owner"
GROUP_PREFIX = "group:"
EVERYONE_MENTIONED = "@all"
BUILT_IN_CHANNELS = ("inbox", "desktop", "sound")

_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def parse_name(value: object) -> str:
    if not isinstance(value, str):
        if isinstance(value, bool) or not isinstance(value, int | UUID):
            raise ValueError(f"should be text, an integer or a UUID, not {type(value).__name__}")
        value = str(value)
    if not value or value.isspace():
        raise ValueError("is empty")
    if len(value) > limits.NAME_LENGTH:
        raise ValueError(f"is longer than {limits.NAME_LENGTH} characters")
    if _UNSAFE.search(value):
        raise ValueError(f"{shown(value)} has a control character")
    return value


def _parse_names(value: object) -> list[str]:
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        return [parse_name(value)]
    names: dict[str, None] = {}
    for position, each in enumerate(value):
        if position == limits.AUDIENCE:
            raise ValueError(f"has more than {limits.AUDIENCE:,} ids; use a group")
        try:
            names[parse_name(each)] = None
        except ValueError as error:
            raise ValueError(f"entry {position + 1} {error}") from None
    return list(names)


def _check_unpadded(id: str) -> str:
    # Refused and not trimmed, since in the application "ada " may be somebody else than "ada".
    if id[-1].isspace() or id.removeprefix(GROUP_PREFIX)[:1].isspace():
        raise ValueError(f"{shown(id)} has a space before or after the name")
    return id


def _parse_group(name: str) -> str:
    return _check_unpadded(parse_name(name.removeprefix(GROUP_PREFIX)))


def _check_person(id: str) -> str:
    if id.startswith(GROUP_PREFIX):
        raise ValueError(f"{shown(id)} names a group, where a recipient is needed")
    return _check_unpadded(id)


def _check_audience(targets: list[str]) -> list[str]:
    if GROUP_PREFIX in targets:
        raise ValueError(f"{GROUP_PREFIX!r} lacks the group's name")
    return list(map(_check_unpadded, targets))


def _check_topic(topic: str) -> str:
    if "*" in topic:
        raise ValueError(f"{shown(topic)} is a pattern, where a topic is needed")
    return topic.strip()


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
Names = Annotated[list[str], BeforeValidator(_parse_names, json_schema_input_type=str | list[str])]
RecipientId = Annotated[Name, AfterValidator(_check_person)]
RecipientIds = Annotated[Names, AfterValidator(lambda ids: [_check_person(id) for id in ids])]
GroupName = Annotated[Name, AfterValidator(_parse_group)]
GroupNames = Annotated[Names, AfterValidator(lambda names: list(map(_parse_group, names)))]
Audience = Annotated[Names, AfterValidator(_check_audience)]
Topic = Annotated[Name, AfterValidator(_check_topic)]
Pattern = Annotated[Name, AfterValidator(lambda pattern: check_pattern(pattern.strip()))]
