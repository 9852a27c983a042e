"""Fanning out ahead of the worker, so that a call about a recipient covers all that was accepted before it."""

from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.planning import fan_out
from tactful.model.names import GROUP_PREFIX
from tactful.store.reports import history
from tactful.store.tables import groups, pending
from tactful.store.tables.pending import Target


def fan_out_ahead(engine: Engine, ids: list[str]) -> None:
    if engine.settings.broken:  # events wait until there are channels to route them to
        return
    behind = engine.read(_behind, ids)
    while behind:
        behind = engine.write(_tell_some, behind)


def names_of(work: UnitOfWork, ids: list[str]) -> dict[str, list[str]]:
    """For each id or group that an audience could hold, which of these recipients it means."""
    meant = {id: [id] for id in ids}
    for id, names in groups.of_recipients(work.tx, ids).items():
        for name in names:
            meant.setdefault(GROUP_PREFIX + name, []).append(id)
    return meant


def _behind(work: UnitOfWork, ids: list[str]) -> list[tuple[Target, str]]:
    meant = names_of(work, ids)
    ours = fan_out.priorities_of(work.settings)
    targets = [each for each in pending.aimed_at(work.tx, list(meant), work.now) if each.priority in ours]
    behind = [(target, id) for target in targets for id in meant[target.target]]
    if len(ids) == 1:  # a group's row stays, and would otherwise cost every look at the inbox a write
        told = set(history.already_told(work.tx, ids[0], [t.event for t, id in behind if t.target != id]))
        return [(target, id) for target, id in behind if target.event not in told]
    return behind


def _tell_some(work: UnitOfWork, behind: list[tuple[Target, str]]) -> list[tuple[Target, str]]:
    count = weight = 0
    while count < min(len(behind), fan_out.STEP) and weight < fan_out.BYTES_AT_ONCE:
        count, weight = count + 1, weight + behind[count][0].weight
    pending.lock(work.tx)
    # A worker, a cancel or an erasure may have dealt with some since they were read.
    standing = pending.still_there(work.tx, [target for target, _ in behind[:count]])
    these = [(found, id) for was, id in behind[:count] if (found := standing.get((was.event, was.target)))]
    direct = [target for target, id in these if target.target == id]
    pending.remove(work.tx, direct)
    work.tally["accepted", "", ""] += sum(target.is_first for target in direct)
    fan_out.tell(work, dict.fromkeys((target.event, id) for target, id in these))
    work.wakes = True
    return behind[count:]
