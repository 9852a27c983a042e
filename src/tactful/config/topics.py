"""The `[topics]` tables, and the lookup of each key through patterns and `via`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from tactful.model.input import InputModel, shown
from tactful.model.mailbox import Mailbox
from tactful.model.names import Audience, Names, patterns_of
from tactful.model.times import Duration
from tactful.model.words import AnyCase, Cadence

PRESENCE_DELAY = 120.0
DAY = 86400.0


def _check_group_by(value: str) -> str:
    if not re.fullmatch(r"topic|thread|data\..+", value):
        raise ValueError(f'{shown(value)} should be "topic", "thread" or "data.<field>"')
    return value


def _check_template(value: str) -> str:
    if not re.fullmatch(r"[^@/\\]+(@[1-9][0-9]{0,8})?", value):
        raise ValueError(f'{shown(value)} should be "name" or "name@3"')
    return value


def _presence_delay(value: object) -> object:
    if isinstance(value, bool):
        return PRESENCE_DELAY if value else 0.0
    return value


class ViaTable(InputModel):
    """The keys that may differ by channel. `None` leaves a key to the next pattern."""

    enabled: bool | None = None
    mentions_only: bool | None = None
    digest: Annotated[Cadence, AnyCase] | None = None
    batch: Duration | None = None
    batch_max_wait: Duration | None = None
    batch_max_items: Annotated[int, Field(ge=1, le=100_000)] | None = None
    group_by: Annotated[str, AfterValidator(_check_group_by)] | None = None
    presence: Annotated[Duration, BeforeValidator(_presence_delay)] | None = None
    expires: Annotated[Duration, Field(gt=0)] | None = None
    mandatory: bool | None = None
    template: Annotated[str, AfterValidator(_check_template)] | None = None
    params: dict[str, Any] | None = None
    sender: Mailbox | None = None


class TopicTable(ViaTable):
    channels: Names | None = None
    pinned: bool | None = None
    hidden: bool | None = None
    copy_to: Audience | None = None
    keep_read: Duration | None = None
    keep: Duration | None = None
    label: str | None = None
    via: dict[str, ViaTable] = Field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class TopicSettings:
    """Every key's value for one topic, on one channel or on none."""

    channels: list[str]
    enabled: bool = True
    mentions_only: bool = False
    digest: Cadence = "off"
    batch: float = 5.0
    batch_max_wait: float | None = None
    batch_max_items: int = 1000
    group_by: str | None = None
    presence: float = 0.0
    expires: float | None = None
    mandatory: bool = False
    pinned: bool = False
    hidden: bool = False
    copy_to: list[str] = field(default_factory=list)
    keep_read: float = 30 * DAY
    keep: float = 365 * DAY
    label: str | None = None
    template: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    sender: str | None = None
    # For each key that the file sets, the table that set it.
    sources: dict[str, str] = field(default_factory=dict)
    # The tables that switch this off: among those that name the channel, and among those that name none.
    disabled_via: str | None = None
    disabled_by: str | None = None


class Topics:
    def __init__(self, tables: Mapping[str, TopicTable], all_channels: list[str]) -> None:
        self.tables = tables
        self._all_channels = all_channels
        self.get = lru_cache(maxsize=16_384)(self._resolve)

    def labels(self) -> dict[str, str]:
        return {pattern: table.label for pattern, table in self.tables.items() if table.label}

    def labelled(self, topic: str) -> str:
        """The pattern that a topic falls under on the preferences page."""
        return next((each for each in patterns_of(topic) if each in self.tables and self.tables[each].label), "*")

    def _resolve(self, topic: str, channel: str | None = None) -> TopicSettings:
        values: dict[str, Any] = {"channels": self._all_channels}
        sources: dict[str, str] = {}
        for source, table, names_channel in reversed(list(self._tables_for(topic, channel))):
            for key in table.model_fields_set - {"via"}:
                if (value := getattr(table, key)) is not None:
                    values[key], sources[key] = value, source
            if table.enabled is not None:
                values["disabled_via" if names_channel else "disabled_by"] = None if table.enabled else source
        return TopicSettings(**values, sources=sources)

    def _tables_for(self, topic: str, channel: str | None) -> Iterator[tuple[str, ViaTable, bool]]:
        for pattern in patterns_of(topic):
            if table := self.tables.get(pattern):
                if channel in table.via:
                    yield f'topics."{pattern}".via.{channel}', table.via[channel], True
                yield f'topics."{pattern}"', table, False
