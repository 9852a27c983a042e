"""A recipient's own rules."""

from collections.abc import Sequence

from msgspec.structs import replace

from tactful.engine.calls.checks import check_channel
from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.planning import plans
from tactful.model import limits
from tactful.model.calls.people import SetPreference
from tactful.model.errors import InvalidInput
from tactful.model.recipient import ANY_CHANNEL, Recipient, Rule
from tactful.model.results import Preference
from tactful.store.tables import recipients
from tactful.store.tables.notifications import Addressed


def set_preference(engine: Engine, call: SetPreference) -> None:
    set_preferences(engine, call.id, [call])


def set_preferences(engine: Engine, id: str, calls: Sequence[SetPreference]) -> None:
    """Several rules of one recipient at once, so that waiting items never see the state in between."""
    for call in calls:
        if call.channel:
            check_channel(engine.settings, call.channel, "channel")
    plans.review_rest(engine, engine.write(_set, id, calls))


def _set(work: UnitOfWork, id: str, calls: Sequence[SetPreference]) -> list[Addressed]:
    recipient = recipients.lock(work.tx, [id])[id]
    changes = [_apply(recipient, call) for call in calls]
    if len(recipient.thread_rules) + len(recipient.topic_rules) > limits.RULES_PER_RECIPIENT:
        raise InvalidInput(f"has rules for {limits.RULES_PER_RECIPIENT:,} topics and threads already", "id")
    if not any(changes):
        return []
    recipients.save(work.tx, [recipient])
    return plans.review_some(work, plans.waiting_notifications(work, id))


def _apply(recipient: Recipient, call: SetPreference) -> bool:
    rules = recipient.thread_rules if call.thread else recipient.topic_rules
    scope, channel = call.thread or call.topic or "*", call.channel or ANY_CHANNEL
    by_channel = rules.setdefault(scope, {})
    before = by_channel.pop(channel, Rule())
    after = replace(before, **call.given(*Rule.__struct_fields__))
    if after != Rule():
        by_channel[channel] = after
    elif not by_channel:
        del rules[scope]
    return after != before


def get_preferences(work: UnitOfWork, id: str) -> list[Preference]:
    recipient = recipients.load(work.tx, [id])[id]
    scopes = [(pattern, None, rules) for pattern, rules in sorted(recipient.topic_rules.items())]
    threads = [(None, thread, rules) for thread, rules in sorted(recipient.thread_rules.items())]
    return [
        Preference(topic, thread, channel or None, rule.enabled, rule.mentions_only, rule.digest)
        for topic, thread, by_channel in [*scopes, *threads]
        for channel, rule in sorted(by_channel.items())
    ]
