"""What recipients change through the links in their emails. Each is one transaction."""

from collections.abc import Iterator, Mapping

from tactful.engine.calls import people, preferences
from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.personal.choices import Choice, Place, choices_of, rules_to_choose
from tactful.model.calls.people import SetPreference, SetRecipient
from tactful.model.names import patterns_of
from tactful.model.recipient import Recipient
from tactful.store.reports import browsing
from tactful.store.tables import profiles


def save_settings(engine: Engine, profile: SetRecipient, changes: Mapping[Place, Choice]) -> None:
    def save(work: UnitOfWork) -> None:
        joined, topics = engine.inside(work), work.settings.topics
        if profile.model_fields_set != {"id"}:
            people.set_recipients(joined, [profile])
        recipient = _locked(work, profile.id)
        offered = choices_of(recipient, topics)
        possible = {place: choice for place, choice in changes.items() if place in offered}
        preferences.set_preferences(joined, rules_to_choose(recipient, topics, possible))

    engine.write(save)


def unsubscribe(engine: Engine, id: str, channel: str, patterns: list[str]) -> None:
    """Turns the patterns off on a channel. The recipient's rule outranks the configuration, however specific."""

    def stop(work: UnitOfWork) -> None:
        recipient = _locked(work, id)
        lifted = _exceptions(work, recipient, channel, set(patterns))
        off = [SetPreference(id=id, topic=pattern, channel=channel, enabled=False) for pattern in patterns]
        preferences.set_preferences(engine.inside(work), [*lifted, *off])

    if channel in engine.settings.channels:  # a link outlives the configuration that it was made for
        engine.write(stop)


def _locked(work: UnitOfWork, id: str) -> Recipient:
    profiles.lock(work.tx, [id])
    return preferences.with_all_rules(work, id)


def _exceptions(work: UnitOfWork, recipient: Recipient, channel: str, patterns: set[str]) -> Iterator[SetPreference]:
    """Clears the recipient's own stronger rules that would let such mail through."""
    topics, threads = (
        [
            s.name
            for s, rules in recipient.rules.items()
            if s.is_thread == is_thread and channel in rules and rules[channel].enabled
        ]
        for is_thread in (False, True)
    )
    for topic in topics:
        if not patterns.isdisjoint(patterns_of(topic)):
            yield SetPreference(id=recipient.id, topic=topic, channel=channel, enabled=None)
    seen_in = browsing.topics_by_thread(work.tx, recipient.id, threads)
    for thread in threads:  # it is spared only if it is known to belong elsewhere
        if thread not in seen_in or any(not patterns.isdisjoint(patterns_of(topic)) for topic in seen_in[thread]):
            yield SetPreference(id=recipient.id, thread=thread, channel=channel, enabled=None)
