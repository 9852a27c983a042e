"""A worker's turn at the database: record what ended, claim what is due. The simulator takes the same turns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.planning import fan_out, plans
from tactful.engine.source import Offer, Source
from tactful.model.event import URGENT
from tactful.store.reports.outlook import Outlook, look
from tactful.store.tables import jobs

Finished = Mapping[Source[Any], list[Any]]
Offers = Mapping[Source[Any], Offer]


@dataclass(slots=True)
class Turn:
    claimed: dict[Source[Any], list[Any]] = field(default_factory=dict)
    tried: list[Source[Any]] = field(default_factory=list)
    moved: bool = False  # whether a claim changed anything, so that another may follow at once
    must_fan_out: bool = False
    has_urgent_events: bool = False
    fanned_out: int = 0
    next_at: float = math.inf
    has_backlog: bool = False


class Dispatcher:
    def __init__(self, engine: Engine, sources: list[Source[Any]], fans_out: bool) -> None:
        self._engine = engine
        self._fans_out = fans_out
        self._channels = [each.name for each in sources if each.table == jobs.MESSAGES]
        self._kinds = [each.name for each in sources if each.table == jobs.TASKS]

    def turn(self, finished: Finished, offers: Offers, claim_before: float = math.inf) -> Turn:
        """A turn that is kept waiting until `claim_before` only records: it would take over its own worker's sends."""
        if not finished:  # an idle worker takes no lock and writes nothing
            turn, _ = self._engine.read(self._survey, offers)
            if not turn.tried:
                return turn
        return self._engine.write(self._exchange, finished, offers, claim_before)

    def fan_out(self, step: int, offers: Offers) -> Turn:
        """Also claims, of the messages that it makes, those that wait for nothing."""
        return self._engine.write(self._fan_out, step, offers)

    def _fan_out(self, work: UnitOfWork, step: int, offers: Offers) -> Turn:
        if (pairs := fan_out.next_pairs(work, step)) is None:
            return Turn()
        planner = fan_out.plan(work, pairs)
        claimed = {source: source.claim_fresh(work, planner, offer) for source, offer in offers.items()}
        plans.save(work, planner)
        return Turn({source: some for source, some in claimed.items() if some}, moved=True, fanned_out=len(pairs))

    def _exchange(self, work: UnitOfWork, finished: Finished, offers: Offers, claim_before: float) -> Turn:
        for source, flights in finished.items():
            source.record(work, flights)
        if work.now >= claim_before:
            return Turn(moved=True)
        turn, outlook = self._survey(work, offers)
        for source in turn.tried:
            turn.claimed[source], moved = source.claim(work, outlook, offers[source])
            turn.moved |= moved
        return turn

    def _survey(self, work: UnitOfWork, offers: Offers) -> tuple[Turn, Outlook]:
        outlook = look(work.tx, self._channels, self._kinds)
        next_fan_out = fan_out.next_time(outlook, work.settings) if self._fans_out else math.inf
        times = {source: source.next_claim(outlook, offer) for source, offer in offers.items()}
        turn = Turn(
            tried=[source for source, time in times.items() if time <= work.now],
            must_fan_out=next_fan_out <= work.now,
            has_urgent_events=outlook.fan_out[URGENT] <= work.now,
            next_at=min([next_fan_out, *times.values()]),
        )
        turn.has_backlog = turn.must_fan_out or any(source.has_backlog(outlook, work.now) for source in offers)
        return turn, outlook
