"""Unsubscribing through the link in an email, and undoing that."""

from typing import NamedTuple

from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.personal.holder import Holder, holder_of, locked_holder
from tactful.engine.personal.subscriptions import AddressSubscription, RuleSubscription, Subscription
from tactful.engine.sending.links import Link
from tactful.model.ids import key_of
from tactful.model.words import DigestCadence
from tactful.store.tables import unsubscribes
from tactful.store.tables.unsubscribes import Switch, Undo

_UNDO_LIFE = 365 * 86400.0
_MOST_UNDOS = 20


class Standing(NamedTuple):
    """What an unsubscribe link is about, and what it can still do."""

    patterns: list[str]  # or those that go into the digest
    digest: DigestCadence | None
    is_everything: bool
    gets_these: bool
    gets_others: bool
    can_undo: bool
    changes_rules: bool


def standing_of(work: UnitOfWork, holder: Holder) -> Standing:
    subscription, link = _subscription(work, holder), holder.link
    undo = unsubscribes.load(work.tx, subscription.key, work.now).undos.get(_name(link), Undo())
    gets_these, gets_any = (bool(subscription.to_stop(everything)) for everything in (link.is_everything, True))
    return Standing(
        subscription.patterns,
        subscription.digest,
        is_everything=link.is_everything or (undo.is_everything and not gets_any),
        gets_these=gets_these,
        gets_others=gets_any and not link.is_everything,
        can_undo=bool(_still_in_effect(undo, subscription)),
        changes_rules=isinstance(subscription, RuleSubscription),
    )


def unsubscribe(engine: Engine, link: Link, everything: bool = False) -> None:
    """A repeat changes nothing, so `undo` still leads back to before the first time."""

    def stop(work: UnitOfWork) -> None:
        subscription = _locked_subscription(work, link)
        if not (switches := subscription.to_stop(everything or link.is_everything)):
            return
        record = unsubscribes.load(work.tx, subscription.key, work.now)
        earlier = _still_in_effect(record.undos.pop(_name(link), Undo()), subscription)
        record.undos[_name(link)] = Undo(_joined(earlier, switches), everything)
        record.undos, record.count = dict(list(record.undos.items())[-_MOST_UNDOS:]), record.count + 1
        subscription.apply(switches)
        unsubscribes.save(work.tx, subscription.key, link.recipient, record, work.now + _UNDO_LIFE)

    engine.write(stop)


def undo(engine: Engine, link: Link) -> None:
    """Puts back what this link switched, but for what has been switched again since."""

    def put_back(work: UnitOfWork) -> None:
        subscription = _locked_subscription(work, link)
        record = unsubscribes.load(work.tx, subscription.key, work.now)
        if found := record.undos.pop(_name(link), None):
            switches = _still_in_effect(found, subscription)
            subscription.apply([each._replace(before=each.after, after=each.before) for each in switches])
            unsubscribes.save(work.tx, subscription.key, link.recipient, record, work.now + _UNDO_LIFE)

    engine.write(put_back)


def _subscription(work: UnitOfWork, holder: Holder) -> Subscription:
    return RuleSubscription(work, holder) if holder.is_recipient else AddressSubscription(work, holder)


def _locked_subscription(work: UnitOfWork, link: Link) -> Subscription:
    if link.is_stand_in:  # whose recipient may have no profile, and must not get one
        work.tx.lock(f"unsubscribe {link.recipient}")
        return _subscription(work, holder_of(work, link))
    return _subscription(work, locked_holder(work, link))


def _name(link: Link) -> str:
    """The name is the same for all links that stop the same mail."""
    return format(key_of(link.channel, link.digest or "", *(() if link.digest else link.patterns)), "x")


def _still_in_effect(undo: Undo, subscription: Subscription) -> list[Switch]:
    return [each for each in undo.switches if subscription.state_of(each) == each.after]


def _joined(earlier: list[Switch], later: list[Switch]) -> list[Switch]:
    """Makes one switch for each rule, from its first state to its last."""
    joined = {each.rule: each for each in earlier}
    for each in later:
        joined[each.rule] = joined.get(each.rule, each)._replace(after=each.after)
    return [each for each in joined.values() if each.before != each.after]
