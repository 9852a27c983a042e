"""A recipient's rules as they think of them: one choice for each labelled topic and channel.

A row stands for its pattern and for every unlabelled one below it. Rules inherit from each other and choices do
not, so changing one choice may take further rules to keep the others as they were.
"""

from collections import defaultdict
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from tactful.config.topics import Topics
from tactful.model.calls.people import SetPreference
from tactful.model.names import patterns_of
from tactful.model.recipient import ANY_CHANNEL, Recipient, Rule, Scope
from tactful.model.words import Cadence
from tactful.rules.preferences import look_up, muted_by, rules_for


class Place(NamedTuple):
    pattern: str
    channel: str


@dataclass(frozen=True, slots=True)
class Choice:
    enabled: bool
    digest: Cadence = "off"
    mentions_only: bool = False
    mandatory: bool = False


def choices_of(recipient: Recipient, topics: Topics) -> dict[Place, Choice]:
    """A row is on if anything in it is, and locked if everything in it is mandatory."""
    members: defaultdict[Place, list[Choice]] = defaultdict(list)
    for place in _places(recipient, topics):
        members[_row(place, topics)].append(_effective(recipient, topics, place))
    return {row: min(found, key=lambda each: (each.mandatory, not each.enabled)) for row, found in members.items()}


def rules_to_choose(recipient: Recipient, topics: Topics, changes: Mapping[Place, Choice]) -> list[SetPreference]:
    """The rules that bring these changes about and leave every other choice as it is."""
    rows, draft, calls = choices_of(recipient, topics), deepcopy(recipient), []
    turning_on = {row for row, choice in changes.items() if choice.enabled and not rows[row].enabled}

    def write(pattern: str, channel: str, **fields: Any) -> None:
        by_channel = draft.rules.setdefault(Scope(pattern), {})
        by_channel[channel] = replace(by_channel.get(channel, Rule()), **fields)
        calls.append(SetPreference(id=recipient.id, topic=pattern, channel=channel or None, **fields))

    wanted: dict[Place, Choice] = {}
    for place in _places(recipient, topics):
        before, row = _effective(recipient, topics, place), _row(place, topics)
        if not before.mandatory:
            change = changes.get(row, before)
            wanted[place] = Choice(change.enabled and (before.enabled or row in turning_on), change.digest)
    for place, choice in wanted.items():
        for channel in (place.channel, ANY_CHANNEL):  # both must allow
            if choice.enabled and not _effective(draft, topics, place).enabled:
                write(place.pattern, channel, enabled=True)
    for place, choice in wanted.items():
        present = _effective(draft, topics, place)
        if present.enabled and not choice.enabled:
            write(*place, enabled=False)
        elif choice.enabled and not present.enabled:  # by a wider rule that this loop has just written
            write(*place, enabled=True)
        if choice.enabled and present.digest != choice.digest:
            write(*place, digest=choice.digest)
    return calls


def _places(recipient: Recipient, topics: Topics) -> list[Place]:
    """Every topic behaves as one of these patterns does. Each comes before those that it covers."""
    patterns = sorted(
        {"*", *topics.tables, *(each.name for each in recipient.rules if not each.is_thread)},
        key=lambda each: (len(patterns_of(each)), each),
    )
    return [Place(pattern, channel) for pattern in patterns for channel in topics.get(pattern).channels]


def _row(place: Place, topics: Topics) -> Place:
    return Place(topics.labelled(place.pattern), place.channel)


def _effective(recipient: Recipient, topics: Topics, place: Place) -> Choice:
    topic = topics.get(*place)
    if topic.mandatory:
        return Choice(enabled=True, mandatory=True)
    rules = rules_for(recipient, place.pattern, None, place.channel)
    return Choice(
        not muted_by(rules, topic), look_up("digest", rules, topic)[0], look_up("mentions_only", rules, topic)[0]
    )
