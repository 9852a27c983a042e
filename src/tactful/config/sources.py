"""`[sources.NAME]`: other programs that post in their own format."""

import re
from collections.abc import Mapping

from pydantic import Field

from tactful.config.channels.base import Token
from tactful.model.errors import InvalidInput
from tactful.model.input import InputModel, shown, suggestion
from tactful.model.names import OWNER, Audience, Topic


class SourceSettings(InputModel):
    """One source. Its token allows posting there, and nothing else."""

    type: str
    token: Token
    topic: Topic  # by default the source's name; for ntfy, what comes before the publisher's own topic
    to: Audience = Field(default_factory=lambda: [OWNER], min_length=1)


SOURCE_TYPES = ("alertmanager", "ntfy")


def source_from_table(name: str, table: Mapping[str, object]) -> SourceSettings:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise InvalidInput("a source's name has up to 64 ASCII letters, digits, '-' and '_'")
    source = SourceSettings.parse({"topic": name, **table})
    if (kind := source.type.strip().lower()) not in SOURCE_TYPES:
        hint = suggestion(kind, SOURCE_TYPES) or '; use "alertmanager", which also serves Grafana, or "ntfy"'
        raise InvalidInput(f"{shown(source.type)} is no type of source{hint}", "type")
    return source.model_copy(update={"type": kind})
