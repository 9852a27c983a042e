"""Whether a recipient wants a notification on a channel, and in which digest."""

from collections.abc import Iterator
from typing import Any, Literal

from tactful.config.topics import TopicSettings
from tactful.model.names import EVERYONE_MENTIONED, patterns_of
from tactful.model.queue import Skip
from tactful.model.recipient import ANY_CHANNEL, Recipient, Rule

# A rule that applies, how `explain` names it, and whether it names the channel.
Applying = tuple[Rule, str, bool]


def rules_for(recipient: Recipient, topic: str, thread: str | None, channel: str) -> list[Applying]:
    """The recipient's rules that apply, the strongest first."""
    if not (recipient.topic_rules or recipient.thread_rules):
        return []
    return [
        (by_channel[named], f"{recipient.id}'s rule for {scope}" + (named and f" on {named}"), bool(named))
        for scope, by_channel in _scopes(recipient, topic, thread)
        for named in (channel, ANY_CHANNEL)
        if named in by_channel
    ]


def _scopes(recipient: Recipient, topic: str, thread: str | None) -> Iterator[tuple[str, dict[str, Rule]]]:
    if thread in recipient.thread_rules:
        yield f"thread {thread}", recipient.thread_rules[thread]
    for pattern in patterns_of(topic):
        if pattern in recipient.topic_rules:
            yield pattern, recipient.topic_rules[pattern]


def look_up(
    field: Literal["mentions_only", "digest"], rules: list[Applying], topic: TopicSettings
) -> tuple[Any, str | None]:
    """The field's value, and the rule or table that set it."""
    for rule, source, _ in rules:
        if (value := getattr(rule, field)) is not None:
            return value, source
    return getattr(topic, field), topic.sources.get(field)


def muted_by(rules: list[Applying], topic: TopicSettings) -> str | None:
    """`enabled` is looked up among the rules that name the channel and among the rest. Both must allow."""
    if not rules:
        return topic.disabled_via or topic.disabled_by
    return _muted_by(rules, True, topic.disabled_via) or _muted_by(rules, False, topic.disabled_by)


def _muted_by(rules: list[Applying], naming_channel: bool, configured: str | None) -> str | None:
    for rule, source, names_channel in rules:
        if names_channel == naming_channel and rule.enabled is not None:
            return None if rule.enabled else source
    return configured


def refusal(recipient: Recipient, mentions: list[str], rules: list[Applying], topic: TopicSettings) -> Skip | None:
    if source := muted_by(rules, topic):
        return Skip("muted", source)
    mentions_only, source = look_up("mentions_only", rules, topic)
    if mentions_only and recipient.id not in mentions and EVERYONE_MENTIONED not in mentions:
        return Skip("not_mentioned", source)
    return None
