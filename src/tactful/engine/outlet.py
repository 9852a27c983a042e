"""One channel at work: how much it may take, and sending what it took."""

import asyncio
import logging
import math
import time
from typing import Any

from tactful.channels.base import Channel
from tactful.engine.claim import claim_due, claim_early, claim_fresh
from tactful.engine.core import Work
from tactful.engine.delivery import Delivery
from tactful.engine.record import record
from tactful.engine.source import Offer, Source
from tactful.engine.writer import Writer
from tactful.model.errors import ComposeError, StorageError
from tactful.model.event import NORMAL, URGENT
from tactful.model.job import Attempt
from tactful.model.message import Message, Outcome
from tactful.model.recipient import Address
from tactful.rules import pacing
from tactful.rules.health import HostHealth, ProviderHealth
from tactful.rules.planner import Planner
from tactful.store import claims, jobs
from tactful.store.outlook import Outlook

log = logging.getLogger("tactful")

_DETAIL_LENGTH = 500


class Outlet(Source[Delivery]):
    table = jobs.MESSAGES

    def __init__(self, name: str, channel: Channel[Any], writer: Writer) -> None:
        self.name = name
        self.channel = channel
        self._settings = channel.settings
        self._writer = writer
        self._provider = ProviderHealth(self._settings.concurrency)
        self._hosts = HostHealth()
        self._next_free = 0.0  # by the channel's rate

    def offer(self, limit: int, now: float) -> Offer:
        window, concurrency = self._provider.window, self._settings.concurrency
        restraints, stuck = self._hosts.restraints(window, now)
        busy = self.in_flight - min(stuck, concurrency)
        urgent_room = min(limit, concurrency - busy)
        if self._provider.is_down:
            return Offer(int(not self.in_flight), min(urgent_room, window - busy), self._provider.next_probe, True)
        return Offer(min(limit, window - busy), urgent_room, restraints=restraints)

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

    def claim(self, work: Work, outlook: Outlook, offer: Offer) -> tuple[list[Delivery], bool]:
        self._writer.refresh(work)
        if (rate := self._settings.rate) is None:
            return self._take(work, outlook, offer, self._settings.concurrency)
        next_free = self._next_free = claims.lock_rate(work.tx, self.name)
        deliveries, moved = self._take(work, outlook, offer, pacing.allowance(rate, next_free, work.now))
        if sends := sum(len(each.addresses) for each in deliveries):
            self._next_free = pacing.next_free_after(sends, rate, next_free, work.now)
            claims.save_rate(work.tx, self.name, self._next_free)
        return deliveries, moved

    def claim_fresh(self, work: Work, planner: Planner, offer: Offer) -> list[Delivery]:
        if offer.probing or self._settings.rate:
            return []
        deliveries = claim_fresh(work, self.name, planner, offer)
        if deliveries:
            self._writer.refresh(work)
        return deliveries

    def _take(self, work: Work, outlook: Outlook, offer: Offer, most: int) -> tuple[list[Delivery], bool]:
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
            for address in flight.addresses:
                if host := self._settings.host_of(address):
                    self._hosts.started(host, now)

    def compose(self, delivery: Delivery) -> Message | None:
        """One that cannot be built fails by itself."""
        try:
            if message := self._writer.compose(delivery):
                delivery.message = self.channel.fit(message)
        except StorageError as error:
            delivery.attempts.append(Attempt(delivery.at, "retry", str(error)))
        except Exception as error:
            cause = str(error) if isinstance(error, ComposeError) else type(error).__name__
            delivery.attempts.append(Attempt(delivery.at, "failed", f"cannot be built: {cause}"))
            log.error("message %s cannot be built: %s", delivery.job.public_id, cause, extra=_ids(delivery))
        return delivery.message

    def note(self, delivery: Delivery, address: Address, outcome: Outcome) -> None:
        detail = outcome.detail[:_DETAIL_LENGTH].encode(errors="replace").decode()
        if delivery.message and delivery.message.note:
            detail = f"{detail} ({delivery.message.note})".lstrip()
        delivery.outcomes.append((address, outcome))
        delivery.attempts.append(Attempt(self._writer.now(), outcome.status, detail, self._settings.describe(address)))
        if outcome.status != "sent":  # the provider's reply may quote content, so it is for `explain` alone
            level = logging.INFO if outcome.status == "retry" else logging.WARNING
            log.log(
                level,
                "message %s on %s: %s",
                delivery.job.public_id,
                self.name,
                outcome.status,
                extra=_ids(delivery),
            )

    async def carry_out(self, flight: Delivery) -> None:
        start = time.monotonic()
        message = await asyncio.to_thread(self.compose, flight) if flight.is_partial else self.compose(flight)
        if message is None:
            return
        try:
            if len(flight.addresses) == 1:
                await self._send(flight, message, flight.addresses[0])
            else:
                await asyncio.gather(*(self._send(flight, message, address) for address in flight.addresses))
        finally:
            flight.seconds = time.monotonic() - start

    async def _send(self, delivery: Delivery, message: Message, address: Address) -> None:
        try:
            async with asyncio.timeout(self._settings.timeout):
                outcome = await self.channel.send(message, address)
        except TimeoutError:
            outcome = Outcome("retry", f"no answer within {self._settings.timeout:g} s")
        except Exception as error:  # whose text may hold a credential
            outcome = Outcome("retry", type(error).__name__)
        self.note(delivery, address, outcome)

    def landed(self, flight: Delivery, now: float) -> None:
        super().landed(flight, now)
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

    def record(self, work: Work, flights: list[Delivery]) -> None:
        record(work, self.name, flights)

    async def close(self) -> None:
        await self.channel.close()


def _ids(delivery: Delivery) -> dict[str, str]:
    return {"message_id": delivery.job.public_id, "channel": delivery.job.channel}
