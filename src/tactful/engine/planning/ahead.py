"""Fanning out ahead of the queue for some people, so that a call or a claim covers all that was accepted before."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.isolation import write_isolating
from tactful.engine.planning import fan_out
from tactful.engine.planning.fan_out import Pair
from tactful.engine.planning.loader import BYTES_AT_ONCE
from tactful.model.chunks import chunks
from tactful.model.names import GROUP_PREFIX
from tactful.model.priority import TIERS, UNCONFIGURED
from tactful.store.tables import groups, notifications, pending
from tactful.store.tables.pending import Target

# A claim has this many of a person's events fanned out ahead of the queue. With more, it waits for the queue.
_FEW_EVENTS = 20
_TARGETS_PER_LOOK = 8


class Behind(NamedTuple):
    """What must be fanned out before some people's messages may leave."""

    few: list[Pair]
    flooded: set[str]


def unreached(work: UnitOfWork, ids: Collection[str], limit: int = 2**62) -> list[Pair]:
    """The events that have yet to reach these people, scheduled ones too, oldest first."""
    direct = [_pair(each, each.target) for each in pending.aimed_at(work.tx, ids, math.inf, limit)]
    pairs = [*direct, *_through_groups(work, ids, math.inf, limit)]
    return sorted(pairs, key=lambda pair: (pair.target.at, pair.target.event))


def accepted_for(work: UnitOfWork, ids: Collection[str]) -> list[Pair]:
    """The events that have yet to reach these people, and that this process may fan out now."""
    pairs = [] if work.settings.broken else unreached(work, ids)
    pairs = [
        each for each in pairs if not each.target.fault and (each.target.at <= work.now or not each.target.is_scheduled)
    ]
    if any(each.target.priority == UNCONFIGURED for each in pairs) and not fan_out.can_route_unconfigured(work):
        return [each for each in pairs if each.target.priority != UNCONFIGURED]
    return pairs


def behind(work: UnitOfWork, times: Mapping[str, float]) -> Behind:
    """The events that were accepted for each person before that person's time."""
    before, found = max(times.values()), defaultdict(list)
    counts = {
        id: count for id, (count, oldest) in pending.counts_for(work.tx, times, before).items() if oldest < times[id]
    }
    flooded = {id for id, count in counts.items() if count > _FEW_EVENTS}
    for target in pending.aimed_at(work.tx, counts.keys() - flooded, before):
        found[target.target].append(_pair(target, target.target))
    for pair in _through_groups(work, times.keys() - flooded, before):
        if pair.target.at < times[pair.recipient] and pair.recipient not in flooded:
            found[pair.recipient].append(pair)
            if len(found[pair.recipient]) > _FEW_EVENTS:
                flooded.add(pair.recipient)
                if len(flooded) == len(times):
                    break
    few = [pair for id, pairs in found.items() if id not in flooded for pair in pairs]
    return Behind([pair for pair in few if pair.target.at < times[pair.recipient] and not pair.target.fault], flooded)


def _through_groups(work: UnitOfWork, ids: Collection[str], before: float, limit: int = 2**62) -> Iterator[Pair]:
    members = defaultdict(list)
    for tenant, name, id in groups.of_recipients(work.tx, ids):
        members[GROUP_PREFIX + name, tenant].append(id)
    named = pending.aimed_at(work.tx, {name for name, _ in members}, before, limit, {tenant for _, tenant in members})
    targets = [each for each in named if (each.target, each.tenant) in members]
    for some in chunks(targets, _TARGETS_PER_LOOK):
        pairs = [
            _pair(target, id)
            for target in some
            for id in members[target.target, target.tenant]
            if id > (target.reached or "")
        ]
        # A group's row stays until all its members are told, so it cannot say who was told ahead.
        told = notifications.existing(work.tx, [(pair.target.event, pair.recipient) for pair in pairs])
        told |= pending.set_aside_for(work.tx, ids)
        yield from (pair for pair in pairs if (pair.target.event, pair.recipient) not in told)


def _pair(target: Target, recipient: str) -> Pair:
    return Pair(target, recipient, target.priority % TIERS)


def fan_out_now(engine: Engine, pairs: Sequence[Pair]) -> None:
    while pairs:
        count = size = 0
        while count < min(len(pairs), fan_out.STEP) and size < BYTES_AT_ONCE:
            count, size = count + 1, size + pairs[count].target.size_bytes
        write_isolating(engine, partial(_fan_out_step, pairs=pairs[:count]))
        pairs = pairs[count:]


def _fan_out_step(work: UnitOfWork, pairs: Sequence[Pair]) -> None:
    """A worker, a cancel or an erasure may have dealt with some of these pairs since they were read."""
    pending.lock(work.tx)
    direct = pending.lock_standing(work.tx, [pair.target for pair in pairs if not pair.target.group])
    pending.remove(work.tx, direct)
    fan_out.note_taken(work, direct)
    # An erasure ends a membership, and an acknowledgement an escalation, while the pair still names them.
    in_groups = [pair for pair in pairs if pair.target.group]
    standing = set(groups.of_recipients(work.tx, {pair.recipient for pair in in_groups}))
    stepping = list({pair.target.event for pair in in_groups if pair.target.step})
    ended = set(stepping) - pending.escalating(work.tx, stepping) if stepping else set()
    in_groups = [
        pair
        for pair in in_groups
        if (pair.target.tenant, pair.target.group, pair.recipient) in standing
        and not (pair.target.step and pair.target.event in ended)
    ]
    fan_out.store_notifications(work, [*(_pair(target, target.target) for target in direct), *in_groups])
    work.wakes = True
