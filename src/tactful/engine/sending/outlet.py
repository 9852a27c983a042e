"""One channel at work: how much it may take, given its slots, its memory, its rate and its provider's health."""

import logging
import math
from typing import Any

from tactful.channels.base import Channel
from tactful.engine.core import UnitOfWork
from tactful.engine.planning.fan_out import BYTES_AT_ONCE
from tactful.engine.sending.claim import claim_due, claim_early, claim_fresh, weight_of
from tactful.engine.sending.delivery import Delivery
from tactful.engine.sending.record import record
from tactful.engine.sending.sender import Sender
from tactful.engine.sending.writer import Writer
from tactful.engine.source import Offer, Source
from tactful.model.event import NORMAL, URGENT
from tactful.model.job import Attempt
from tactful.rules import pacing
from tactful.rules.health import HostHealth, ProviderHealth
from tactful.rules.planner import Planner
from tactful.store.reports.outlook import Outlook
from tactful.store.tables import claims, jobs

log = logging.getLogger("tactful")

# Past this, a channel takes only urgent messages, and past twice this none.
_BYTES_IN_FLIGHT = 4 * BYTES_AT_ONCE


class Outlet(Sender, Source[Delivery]):
    table = jobs.MESSAGES

    def __init__(self, name: str, channel: Channel[Any], writer: Writer) -> None:
        super().__init__(name, channel, writer)
        self._provider = ProviderHealth(self._settings.concurrency)
        self._hosts = HostHealth()
        self._next_free = 0.0  # by the channel's rate
        self._bytes_in_flight = 0

    def offer(self, limit: int, now: float) -> Offer:
        window, concurrency = self._provider.window, self._settings.concurrency
        restraints, stuck = self._hosts.restraints(window, now)
        busy = self.in_flight - min(stuck, concurrency)
        room = min(limit, window - busy) if self._bytes_in_flight < _BYTES_IN_FLIGHT else 0
        urgent_room = min(limit, concurrency - busy) if self._bytes_in_flight < 2 * _BYTES_IN_FLIGHT else 0
        if self._provider.is_down:
            room, urgent_room = int(not self.in_flight), min(urgent_room, window - busy)
            return Offer(room, urgent_room, self._provider.next_probe, probing=True, sends_files=self._sends_files)
        return Offer(room, urgent_room, restraints=restraints, sends_files=self._sends_files)

    def next_claim(self, outlook: Outlook, offer: Offer) -> float:
        urgent, normal = outlook.channels[self.name]
        if offer.probing and min(urgent, normal) < math.inf:
            normal = offer.not_before
        elif normal > outlook.fan_out[NORMAL]:
            normal = math.inf  # events accepted before it may still join it; their fan-out comes first
        soonest = min(urgent if offer.urgent_room > 0 else math.inf, normal if offer.room > 0 else math.inf)
        return max(soonest, self._next_free)

    def has_backlog(self, outlook: Outlook, now: float) -> bool:
        return min(outlook.channels[self.name]) <= now and not self._provider.is_down

    def claim(self, work: UnitOfWork, outlook: Outlook, offer: Offer) -> tuple[list[Delivery], bool]:
        self._writer.refresh(work)
        if (rate := self._settings.rate) is None:
            return self._take(work, outlook, offer, self._settings.concurrency)
        next_free = self._next_free = claims.lock_rate(work.tx, self.name)
        deliveries, moved = self._take(work, outlook, offer, pacing.allowance(rate, next_free, work.now))
        if sends := sum(len(each.addresses) for each in deliveries):
            self._next_free = pacing.next_free_after(sends, rate, next_free, work.now)
            claims.save_rate(work.tx, self.name, self._next_free)
        return deliveries, moved

    def claim_fresh(self, work: UnitOfWork, planner: Planner, offer: Offer) -> list[Delivery]:
        if offer.probing or self._settings.rate:
            return []
        deliveries = claim_fresh(work, self.name, planner, offer)
        if deliveries:
            self._writer.refresh(work)
        return deliveries

    def _take(self, work: UnitOfWork, outlook: Outlook, offer: Offer, most: int) -> tuple[list[Delivery], bool]:
        urgent: list[Delivery] = []
        moved = False
        if outlook.channels[self.name][URGENT] <= work.now and (room := min(most, offer.urgent_room)) > 0:
            urgent, moved = claim_due(work, self.name, URGENT, work.now, room, offer)
        room = min(most, offer.room) - len(urgent)
        if room <= 0 or offer.not_before > work.now:
            return urgent, moved
        by = min(work.now, outlook.fan_out[NORMAL])
        # Probes take turns between retries and new messages, in case only one sort is being refused.
        if offer.probing and (self._provider.probes % 2 or outlook.channels[self.name][NORMAL] > by):
            for priority in (URGENT, NORMAL):
                if early := claim_early(work, self.name, priority, offer):
                    return early, True
        normal, moved_more = claim_due(work, self.name, NORMAL, by, room, offer)
        return urgent + normal, moved or moved_more

    def took_off(self, flights: list[Delivery], offer: Offer, now: float) -> None:
        super().took_off(flights, offer, now)
        if offer.probing and offer.room and offer.not_before <= now:
            self._provider.probed(now)
        for flight in flights:
            flight.weight = min(weight_of(flight.job, offer), BYTES_AT_ONCE)  # so that no one message fills it
            self._bytes_in_flight += flight.weight
            for address in flight.addresses:
                if host := self._settings.host_of(address):
                    self._hosts.started(host, now)

    def landed(self, flight: Delivery, now: float) -> None:
        super().landed(flight, now)
        self._bytes_in_flight -= flight.weight
        answered = [address for address, outcome in flight.outcomes if outcome.status != "retry"]
        has_own_host = False
        for address in flight.addresses:
            if host := self._settings.host_of(address):
                self._hosts.finished(host, address in answered, flight.seconds, now)
                has_own_host = True
        if answered:
            flight.revived = self._provider.answered()
        elif flight.outcomes and not has_own_host:
            was_down = self._provider.is_down
            self._provider.failed(flight.job.id, now)
            if self._provider.is_down and not was_down:
                log.warning("channel %s seems to be down; probing it until it answers", self.name)
        was_unbuildable = flight.message is None and flight.attempts
        if len(flight.outcomes) < len(flight.addresses) and not was_unbuildable:
            flight.attempts.append(Attempt(now, "retry", "given up before an answer came"))

    def record(self, work: UnitOfWork, flights: list[Delivery]) -> None:
        record(work, self.name, flights)
