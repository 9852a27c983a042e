"""A recipient's own rules."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from tactful.engine.calls.checks import check_channel
from tactful.engine.calls.follow_ups import FollowUp, follow_up
from tactful.engine.calls.registry import performs_together
from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.planning import replanning
from tactful.engine.planning.replanning import NotificationKey
from tactful.model import limits
from tactful.model.calls.people import RuleFields, SetPreference
from tactful.model.errors import InvalidInput
from tactful.model.recipient import ANY_CHANNEL, Recipient, Rule, Scope
from tactful.model.results import Preference
from tactful.model.tenant import NO_TENANT
from tactful.store.tables import profiles, queue, recipients, rules
from tactful.store.tables.rules import RuleKey


class Review(FollowUp):
    """Routes again all that waits for these people."""

    people: list[str]

    def run(self, work: UnitOfWork) -> Sequence[NotificationKey]:
        recipients.lock(work.tx, self.people)
        for id in queue.recipients_among(work.tx, self.people):
            replanning.review_everything(work, id)
        return ()


@performs_together(SetPreference)
def set_preferences(engine: Engine, calls: Sequence[SetPreference]) -> None:
    """All at once, so that waiting items never see the state in between."""
    for position, call in enumerate(calls):
        try:
            if call.channel:
                check_channel(engine.settings, call.channel, "channel")
        except InvalidInput as error:
            raise error.at(position) from None
    engine.write(_set, calls)


def _set(work: UnitOfWork, calls: Sequence[SetPreference]) -> None:
    people, names = profiles.lock(work.tx, {call.id for call in calls}), defaultdict(set)
    for call in calls:
        names[call.id].add(_scope(call).name)
    for id, needed in names.items():
        if people[id].scopes:
            rules.load_named(work.tx, people[id], needed)
    changes: dict[RuleKey, Rule] = {}
    for position, call in enumerate(calls):
        recipient, scope = people[call.id], _scope(call)
        by_channel = recipient.rules.setdefault(scope, {})
        had_any = bool(by_channel)
        if apply(by_channel, call):
            changes[call.id, scope, call.channel or ANY_CHANNEL] = by_channel.get(call.channel or ANY_CHANNEL, Rule())
        recipient.scopes += bool(by_channel) - had_any
        if recipient.scopes > limits.RULES_PER_RECIPIENT:
            cause = f"has rules for {limits.RULES_PER_RECIPIENT:,} topics and threads already"
            raise InvalidInput(cause, "id", position)
    if changed := sorted({id for id, _, _ in changes}):
        rules.save(work.tx, changes)
        profiles.save(work.tx, [people[id] for id in changed])
        follow_up(work, Review(changed))


def _scope(call: SetPreference) -> Scope:
    return Scope(call.thread or call.topic or "*", bool(call.thread), call.tenant or NO_TENANT)


def apply(by_channel: dict[str, Rule], fields: RuleFields) -> bool:
    """Changes one of a scope's rules, and removes it if it then sets nothing. Returns whether it changed."""
    before = by_channel.pop(channel := fields.channel or ANY_CHANNEL, Rule())
    if (after := replace(before, **fields.given(*Rule.__struct_fields__))) != Rule():
        by_channel[channel] = after
    return after != before


def with_all_rules(work: UnitOfWork, id: str) -> Recipient:
    recipient = profiles.load(work.tx, [id])[id]
    rules.load_all(work.tx, [recipient] if recipient.scopes else [])
    return recipient


def get_preferences(work: UnitOfWork, id: str) -> list[Preference]:
    return listed(with_all_rules(work, id).rules)


def listed(by_scope: Mapping[Scope, dict[str, Rule]]) -> list[Preference]:
    return [
        Preference(
            None if scope.is_thread else scope.name,
            scope.name if scope.is_thread else None,
            channel or None,
            rule.enabled,
            rule.mentions_only,
            rule.digest,
            scope.tenant or None,
        )
        for scope in sorted(by_scope, key=lambda scope: (scope.tenant, scope.is_thread, scope.name))
        for channel, rule in sorted(by_scope[scope].items())
    ]
