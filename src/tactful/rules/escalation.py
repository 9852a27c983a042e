"""Whom an escalation adds to which event, and when."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from tactful.config.topics import Topics, TopicSettings
from tactful.model.event import Content, Escalation, Event


class Addition(NamedTuple):
    """An id or a group that a step adds to an event's audience."""

    at: float
    target: str
    step: int  # counted from 1


def escalation_for(content: Content, thread: str | None, topic: TopicSettings) -> Escalation | None:
    """An event that `addresses` or `sensitive` confines must reach nobody else, so it never escalates."""
    if not topic.escalate or content.addresses or topic.sensitive:
        return None
    steps = [(step.after, step.to) for step in topic.escalate]
    return Escalation(steps, is_shared=topic.latest_only and thread is not None)


def escalation_of(event: Event, topics: Topics) -> Escalation | None:
    """The one that it was accepted with. If no rules were known then, the one that these topics give it."""
    if event.content.unconfigured:
        return escalation_for(event.content, event.thread, topics.get(event.topic))
    return event.content.escalation


def additions(escalation: Escalation, event: Event, started_at: float, until: float = math.inf) -> Iterator[Addition]:
    """Yields whom the escalation adds to an event that carries it `until` another takes over.

    Steps that have passed count at once.
    """
    for number, (after, to) in enumerate(escalation.steps, 1):
        if (at := max(started_at + after, event.at)) < until:
            yield from (Addition(at, target, number) for target in to)
