"""How long events and their notifications are kept."""

from collections.abc import Sequence
from typing import NamedTuple

from tactful.config.topics import Topics
from tactful.engine.configurations import Rules
from tactful.engine.core import UnitOfWork
from tactful.model.event import Event


class Retention(NamedTuple):
    """The ages at which one topic's notifications may go."""

    keep: float
    keep_read: float  # no longer than `keep`


class Retentions:
    """The retention of each topic, for one process. Where rules differ, the longest holds."""

    def __init__(self, work: UnitOfWork) -> None:
        configurations, settings = work.engine.configurations, work.settings
        if settings.file or settings.topics.tables:
            self._rules = [Rules(settings, configurations.own_id)]
        else:  # a process that was started without the file must not delete by the defaults
            self._rules = [configurations.current(work.tx), *configurations.newest_with_topics(work.tx)]
        tables = [each.settings.topics.tables.values() for each in self._rules]
        ages = [age for own in tables for table in own for age in (table.keep, table.keep_read) if age is not None]
        self.shortest: float = min([*ages, Topics({}, []).get("*").keep_read])

    def of(self, work: UnitOfWork, events: Sequence[Event]) -> dict[int, Retention]:
        """An event that was accepted under newer rules is also kept as long as those say."""
        newer, found = work.engine.configurations.newer_for(work.tx, events, self._rules[0]), {}
        for event in events:
            applying = [each.settings for each in self._rules] + ([newer[event.id]] if event.id in newer else [])
            topics = [each.topics.get(event.topic) for each in applying]
            found[event.id] = Retention(max(t.keep for t in topics), max(min(t.keep, t.keep_read) for t in topics))
        return found
