"""One channel at work: how much it may take and for which provider, given its slots, its memory and their health."""

import math
from collections.abc import Awaitable, Sequence
from typing import Any

from tactful.channels.base import Channel
from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.isolation import isolate
from tactful.engine.job_queue import Capacity, Claimed, JobQueue
from tactful.engine.planning.loader import BYTES_AT_ONCE, QueueLoader
from tactful.engine.sending.claim import Claimer
from tactful.engine.sending.delivery import Delivery
from tactful.engine.sending.drafts import Drafter
from tactful.engine.sending.provider_health import ProviderWatch, provider_name
from tactful.engine.sending.record import record
from tactful.engine.sending.sender import Sender
from tactful.model.job import Attempt
from tactful.model.priority import NORMAL
from tactful.model.provider import ProviderState
from tactful.rules import health, pacing
from tactful.rules.hosts import HostHealth
from tactful.store.reports.next_due import NextDue, first_pending
from tactful.store.tables import jobs, lines, providers

# With this many bytes in flight a channel takes only urgent messages, and with twice as many it takes none.
_BYTES_IN_FLIGHT = 4 * BYTES_AT_ONCE
# A channel starts with this many sends, so that a wrong password costs few. It opens at an answer, or after a while.
_FIRST_WINDOW, _OPENS_AFTER = 16, 1.0
# Of this many claims one goes oldest first, so that small work cannot starve large work.
_CLAIMS_PER_ROUND = 4
_FAILED_AT_ONCE = 200
_MOST_REVIEWED = 250


class ChannelQueue(JobQueue[Delivery]):
    """A channel's messages, as one worker sends them."""

    table = jobs.MESSAGES

    def __init__(self, engine: Engine, name: str, channels: Sequence[Channel[Any]], drafter: Drafter) -> None:
        """`channels` has one for each provider, the channel's own first."""
        self.name = name
        self._tables = tables = engine.settings.providers[name]
        self.senders = [
            Sender(each, drafter, engine.now, provider_name(tables, position) if len(tables) > 1 else None)
            for position, each in enumerate(channels)
        ]
        self._watch = ProviderWatch(name, engine.settings)
        self._hosts = HostHealth()
        self._sends_attachments = any(each.sends_attachments for each in channels)
        self._has_rate = any(each.rate for each in tables)
        self._has_own_hosts = tables[0].shared_address() is None
        self._in_use = 0  # the position of the provider that got the last claim
        self._opens_at = math.inf
        self._claims = self._more_to_review = 0
        self._bytes_in_flight = 0

    def capacity(self, limit: int, now: float) -> Capacity:
        concurrency = self._tables[self._in_use].concurrency
        window = concurrency if now >= self._opens_at else min(_FIRST_WINDOW, concurrency)
        restraints, stuck = self._hosts.restraints(window, now)
        busy = self.in_flight - min(stuck, concurrency)
        room = min(limit, window - busy) if self._bytes_in_flight < _BYTES_IN_FLIGHT else 0
        urgent_room = min(limit, concurrency - busy) if self._bytes_in_flight < 2 * _BYTES_IN_FLIGHT else 0
        return Capacity(room, urgent_room, not self.in_flight, restraints)

    def observe(self, next_due: NextDue) -> None:
        self.is_steady = not self._must_agree(next_due)

    def next_claim(self, next_due: NextDue, capacity: Capacity, now: float) -> float:
        states, due = self._states(next_due), next_due.messages[self.name]
        times = [time for priority, time in due.items() if self._room_for(priority, capacity) > 0]
        if self._room_for(NORMAL, capacity) > 0 and self.name in next_due.leases:
            times.append(max(next_due.leases[self.name], capacity.retakes_from))
        soonest, chosen = min(times, default=math.inf), health.choose(states)
        usual = max(soonest, self._next_free(chosen, now) if chosen else states[0].since + health.LONGEST_PAUSE)
        if chosen is None:
            usual = max(usual, min(due.values(), default=math.inf) + health.LONGEST_PAUSE)
        probes = [self._next_probe(each, chosen, soonest, capacity, now) for each in states if each.state != "up"]
        return min(usual, *probes, self._watch.next_alert(states))

    def has_backlog(self, next_due: NextDue, now: float) -> bool:
        times = [*next_due.messages[self.name].values(), next_due.leases.get(self.name, math.inf)]
        return min(times) <= now and health.choose(self._states(next_due)) is not None

    def claim(self, work: UnitOfWork, next_due: NextDue, capacity: Capacity) -> Claimed[Delivery]:
        states: list[ProviderState] | None = self._states(next_due)
        is_shared = self._must_agree(next_due)
        if is_shared and (states := providers.lock(work.tx, self.name, len(self._tables), wait=False)) is None:
            return Claimed()
        assert states is not None
        claimer = Claimer(work, self.name, capacity, next_due.first_pending(), self._sends_attachments)
        chosen = health.choose(states)
        for provider in states:
            if provider.state != "up":
                self._probe(work, claimer, provider, chosen, next_due, capacity)
        if chosen:
            self._in_use = chosen.position
            self._assign(self._take(work, claimer, chosen, next_due, capacity), chosen, work.now)
        else:
            self._fail_overdue(work, claimer, states[0], next_due)
        if is_shared:
            self._watch.alert_if_due(work, states)
            providers.save(work.tx, states)
        return claimer.result

    def claim_fresh(
        self, work: UnitOfWork, loader: QueueLoader, next_due: NextDue, capacity: Capacity
    ) -> list[Delivery]:
        if (room := self._room_for(NORMAL, capacity)) <= 0 or self._must_agree(next_due) or work.settings.staging:
            return []
        if not any(each.channel == self.name and each.hold is None for each in loader.planner.packer.changed):
            return []
        self._in_use = 0
        return Claimer(work, self.name, capacity, first_pending(work.tx), self._sends_attachments).take_fresh(
            loader, room
        )

    def on_started(self, claims: list[Delivery], now: float) -> None:
        super().on_started(claims, now)
        self._opens_at = min(self._opens_at, now + _OPENS_AFTER)
        for delivery in claims:
            self._bytes_in_flight += delivery.size_bytes
            for address in delivery.addresses if self._has_own_hosts else ():
                if host := self._tables[0].host_of(address):
                    self._hosts.started(host, now)

    def carry_out(self, claim: Delivery) -> Awaitable[None]:
        return self.senders[claim.provider].carry_out(claim)

    def on_finished(self, claim: Delivery, now: float) -> None:
        super().on_finished(claim, now)
        self._bytes_in_flight -= claim.size_bytes
        answered = [address for address, outcome in claim.outcomes if outcome.status not in ("retry", "paused")]
        if answered:
            self._opens_at = 0.0
        for address in claim.addresses if self._has_own_hosts else ():
            if host := self._tables[0].host_of(address):
                self._hosts.finished(host, address in answered, claim.seconds, now)
        was_unbuildable = claim.message is None and claim.attempts
        if len(claim.outcomes) < len(claim.addresses) and not was_unbuildable and len(claim.dropped) < claim.job.count:
            claim.attempts.append(Attempt(now, "retry", "given up before an answer came"))

    def record(self, work: UnitOfWork, claims: list[Delivery]) -> None:
        def step(some: Sequence[Delivery]) -> list[None]:
            record(work, self.name, list(some), self._watch)
            return []

        isolate(work, claims, step, lambda delivery, cause: None)  # its lease lapses, and it is taken over

    async def close(self) -> None:
        for sender in self.senders:
            await sender.close()

    def _states(self, next_due: NextDue) -> list[ProviderState]:
        return providers.of_channel(next_due.providers, self.name, len(self._tables))

    def _must_agree(self, next_due: NextDue) -> bool:
        """Whether workers must take turns, for a rate or for one probe at a time."""
        return self._has_rate or any(each.state != "up" for each in self._states(next_due))

    def _next_free(self, provider: ProviderState, now: float) -> float:
        return pacing.next_free(provider, self._tables[provider.position].rate, now)

    def _next_probe(
        self, provider: ProviderState, chosen: ProviderState | None, soonest: float, capacity: Capacity, now: float
    ) -> float:
        """Returns when to probe a provider.

        One that still gets the traffic needs a probe only when there is none, and then takes a retry early.
        """
        if chosen and chosen.state == "up" and chosen.position < provider.position:
            return math.inf
        is_wanted_from = (
            (0.0 if capacity.is_idle and soonest < math.inf else math.inf) if provider is chosen else soonest
        )
        return max(is_wanted_from, health.probe_time(provider, now), self._next_free(provider, now))

    def _probe(
        self,
        work: UnitOfWork,
        claimer: Claimer,
        provider: ProviderState,
        chosen: ProviderState | None,
        next_due: NextDue,
        capacity: Capacity,
    ) -> None:
        due = next_due.messages[self.name]
        soonest = min([*due.values(), next_due.leases.get(self.name, math.inf)])
        if self._next_probe(provider, chosen, soonest, capacity, work.now) > work.now or (
            provider is chosen and soonest <= work.now
        ):
            return
        taken = [] if chosen else claimer.take_probe(sorted(due)) or self._retake(claimer, next_due, capacity, work.now)
        # A probe may hang, so while other messages can go it is the least urgent one that will serve.
        for priority in sorted(due, reverse=True) if chosen else ():
            if not taken and provider is chosen:
                taken = claimer.take_early(priority)
            elif not taken and due[priority] <= work.now:
                taken = claimer.take_due(lines.lock_due(work.tx, self.name, priority, work.now, 1), 1)
        if taken or provider is chosen:
            longest = self._tables[provider.position].timeout if taken else 0.0
            health.note_probe(provider, longest, work.now)
        for delivery in self._assign(taken, provider, work.now):
            delivery.is_probe = True

    def _take(
        self, work: UnitOfWork, claimer: Claimer, provider: ProviderState, next_due: NextDue, capacity: Capacity
    ) -> list[Delivery]:
        rate = self._tables[provider.position].rate
        most = max(self._room_for(NORMAL, capacity), capacity.urgent_room)
        allowed = pacing.allowance(provider, rate, work.now) if rate else most
        retaken = self._retake(claimer, next_due, capacity, work.now) if allowed > 0 else []
        due = {priority: time for priority, time in next_due.messages[self.name].items() if time <= work.now}
        self._claims += 1
        is_oldest_first = self._claims % _CLAIMS_PER_ROUND == 0
        ids: list[int] = []
        to_send = 0
        for priority in sorted(due, key=lambda each: (each >= NORMAL, due[each] if is_oldest_first else each)):
            if (room := min(allowed, self._room_for(priority, capacity)) - len(ids) - len(retaken)) > 0:
                found = lines.lock_due(work.tx, self.name, priority, work.now, room + self._more_to_review)
                ids, to_send = ids + found, to_send + min(room, len(found))
        taken = claimer.take_due(ids, to_send)
        # While what is due only drops out or moves on, each claim reviews more of it than it has slots for.
        self._more_to_review = min(2 * len(ids), _MOST_REVIEWED) if not taken else 0
        return retaken + taken

    def _retake(self, claimer: Claimer, next_due: NextDue, capacity: Capacity, now: float) -> list[Delivery]:
        lapses_at = max(next_due.leases.get(self.name, math.inf), capacity.retakes_from)
        if self._room_for(NORMAL, capacity) <= 0 or lapses_at > now:
            return []
        claimer.result.has_retaken = True
        return claimer.take_lapsed()

    def _assign(self, deliveries: list[Delivery], provider: ProviderState, now: float) -> list[Delivery]:
        for delivery in deliveries if provider.position or provider.state != "up" else ():
            delivery.provider, delivery.is_watched = provider.position, provider.state != "up"
        if (rate := self._tables[provider.position].rate) and (
            sends := sum(len(each.addresses) for each in deliveries)
        ):
            pacing.spend(provider, rate, sends, now)
        return deliveries

    def _fail_overdue(self, work: UnitOfWork, claimer: Claimer, provider: ProviderState, next_due: NextDue) -> None:
        if (before := work.now - health.LONGEST_PAUSE) < provider.since:
            return
        for priority, time in next_due.messages[self.name].items():
            if time <= before:
                ids = lines.lock_due(work.tx, self.name, priority, before, _FAILED_AT_ONCE)
                claimer.fail_overdue(ids, f"its provider was paused for three days: {provider.cause}")

    def _room_for(self, priority: int, capacity: Capacity) -> int:
        room = capacity.room + capacity.prefetch * self.is_steady
        return room if priority >= NORMAL else max(room, capacity.urgent_room)
