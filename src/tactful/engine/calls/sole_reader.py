"""Whether an event was for one person alone, so that erasing them deletes it."""

from collections.abc import Iterator

from tactful.engine.core import UnitOfWork
from tactful.model.names import GROUP_PREFIX
from tactful.model.tenant import NO_TENANT
from tactful.store.maintenance import erasure
from tactful.store.maintenance.erasure import Addressed
from tactful.store.tables import groups, pending

_MEMBERS_AT_ONCE = 100


def is_sole_reader(work: UnitOfWork, id: str, addressed: Addressed) -> bool:
    """People who get the event only through `copy_to` do not count, unless this person is one of them."""
    event, to, copies = addressed
    if event.content.addressee == id or (to == [id] and not event.content.may_repeat):
        return True
    if event.given_id:  # format 1 kept `copy_to` in the audience
        copies = [each for each in work.settings.topics.get(event.topic).copy_to if each != id]
        to = [each for each in to if each not in copies]
    if not to or any(each != id and not each.startswith(GROUP_PREFIX) for each in to):
        return False
    coming, is_reader = pending.of_event(work.tx, event.id, event.at), id in to
    for people in _readers(work, addressed, coming):
        is_reader |= id in people and id not in copies
        others = set(people) - {id}
        if others - _copied(work, others, addressed._replace(to=to, copies=copies)):
            return False
    # With nothing left to fan out and nobody else among its readers, it serves no one but them.
    return is_reader or not (coming or copies)


def _readers(work: UnitOfWork, addressed: Addressed, coming: list[pending.Target]) -> Iterator[list[str]]:
    """Yields the event's past and future readers, a page at a time."""
    yield from erasure.readers(work.tx, addressed.event)
    for target in coming:
        if target.group is None:
            yield [target.target]
            continue
        after = target.reached
        while page := groups.members(work.tx, target.tenant, target.group, after, _MEMBERS_AT_ONCE):
            yield page
            after = page[-1]


def _copied(work: UnitOfWork, people: set[str], addressed: Addressed) -> set[str]:
    """Returns those of these people whom `copy_to` names, and `to` does not."""
    event, to, copies = addressed
    copied, meant = people.intersection(copies), set()
    for tenant, name, member in groups.of_recipients(work.tx, people) if copies else ():
        if tenant == NO_TENANT and GROUP_PREFIX + name in copies:
            copied.add(member)
        if tenant == event.tenant and GROUP_PREFIX + name in to:
            meant.add(member)
    return copied - meant
