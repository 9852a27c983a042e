"""Whether a recipient wants a notification on a channel, and in which digest."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from tactful.config.topics import SwitchedOff, TopicSettings
from tactful.model.names import EVERYONE_MENTIONED, patterns_of
from tactful.model.queue import Skip
from tactful.model.recipient import ANY_CHANNEL, Recipient, Rule, Scope
from tactful.model.tenant import NO_TENANT, Tenant

_THREAD_BREADTH = -1


class Applying(NamedTuple):
    """A rule that applies to a notification."""

    rule: Rule
    source: str  # as `explain` names it
    names_channel: bool
    breadth: int  # of its pattern, the most specific being 0
    owner: Literal["recipient for tenant", "recipient", "tenant"]


def rules_for(
    recipient: Recipient, topic: str, thread: str | None, channel: str, tenant: Tenant | None = None
) -> list[Applying]:
    """The recipient's rules for this tenant, those for none, and the tenant's own: the strongest first."""
    if not recipient.rules and not (tenant and tenant.topic_rules):
        return []
    return [
        Applying(by_channel[named], source + (named and f" on {named}"), bool(named), breadth, owner)
        for by_channel, source, breadth, owner in _scopes(recipient, topic, thread, tenant)
        for named in (channel, ANY_CHANNEL)
        if named in by_channel
    ]


def _scopes(
    recipient: Recipient, topic: str, thread: str | None, tenant: Tenant | None
) -> Iterator[tuple[dict[str, Rule], str, int, Any]]:
    patterns, own = list(enumerate(patterns_of(topic))), f"{recipient.id}'s rule for"
    tenant_id = tenant.id if tenant else NO_TENANT
    for within in dict.fromkeys([tenant_id, NO_TENANT]):
        where, owner = (f" in {within}", "recipient for tenant") if within else ("", "recipient")
        if thread and within == tenant_id and (found := recipient.rules.get(Scope(thread, True, within))):
            yield found, f"{own} thread {thread}{where}", _THREAD_BREADTH, owner
        for breadth, pattern in patterns:
            if found := recipient.rules.get(Scope(pattern, False, within)):
                yield found, f"{own} {pattern}{where}", breadth, owner
    for breadth, pattern in patterns:
        if tenant and (found := tenant.topic_rules.get(pattern)):
            yield found, f"{tenant_id}'s default for {pattern}", breadth, "tenant"


def look_up(
    field: Literal["mentions_only", "digest"], rules: list[Applying], topic: TopicSettings
) -> tuple[Any, str | None]:
    """The field's value, and the rule or table that set it."""
    for each in rules:
        if (value := getattr(each.rule, field)) is not None:
            return value, each.source
    return getattr(topic, field), topic.sources.get(field)


def muted_by(rules: list[Applying], topic: TopicSettings) -> str | None:
    """`enabled` is looked up among the rules that name the channel and among the rest. Both must allow."""
    if not (rules or topic.disabled_via or topic.disabled_by):
        return None
    return _muted_by(rules, True, topic.disabled_via) or _muted_by(rules, False, topic.disabled_by)


def _muted_by(rules: list[Applying], naming_channel: bool, configured: SwitchedOff | None) -> str | None:
    """What a tenant or the configuration has off is turned on only by a rule at least as specific."""
    strongest: dict[str, Applying] = {}
    for each in rules:
        if each.names_channel == naming_channel and each.rule.enabled is not None:
            strongest.setdefault(each.owner, each)
    consent: int | None = None  # the breadth of the most specific yes so far
    has_refused = False  # and been overruled by a yes of their own, which a tenant's yes must not complete
    for each in strongest.values():
        if each.rule.enabled and not (has_refused and each.owner == "tenant"):
            consent = each.breadth if consent is None else min(consent, each.breadth)
        elif not each.rule.enabled:
            if consent is None or (each.owner == "tenant" and consent > each.breadth):
                return each.source
            has_refused = True
    return configured.source if configured and (consent is None or consent > configured.breadth) else None


def is_mentioned(recipient: Recipient, mentions: list[str]) -> bool:
    return recipient.id in mentions or EVERYONE_MENTIONED in mentions


def refusal(recipient: Recipient, mentions: list[str], rules: list[Applying], topic: TopicSettings) -> Skip | None:
    if source := muted_by(rules, topic):
        return Skip("muted", source)
    mentions_only, source = look_up("mentions_only", rules, topic)
    return Skip("not_mentioned", source) if mentions_only and not is_mentioned(recipient, mentions) else None
