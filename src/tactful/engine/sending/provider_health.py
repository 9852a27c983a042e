"""What a channel's sends say about its providers, and telling people when one is in trouble."""

import logging
import math
from collections.abc import Sequence

from tactful.config.channels.base import ChannelSettings
from tactful.config.settings import Settings
from tactful.engine.calls import intake
from tactful.engine.core import UnitOfWork
from tactful.engine.sending.delivery import Delivery
from tactful.model.calls.events import Notify
from tactful.model.message import Outcome
from tactful.model.provider import ProviderState
from tactful.rules import health
from tactful.store.tables import providers, queue

log = logging.getLogger("tactful")

ALERT_TOPIC = "tactful.channel"


def provider_name(tables: Sequence[ChannelSettings], position: int) -> str:
    return tables[position].type + (f" (failover {position})" if position else "")


class ProviderWatch:
    """Keeps the shared state of one channel's providers, from one worker's outcomes."""

    def __init__(self, channel: str, settings: Settings) -> None:
        self._channel = channel
        self._tables = settings.providers[channel]
        self._alert_to = settings.alert_to
        self._runs = [health.FailureRun() for _ in self._tables]

    def observe(self, work: UnitOfWork, deliveries: list[Delivery]) -> list[ProviderState]:
        """Returns the providers' states, or nothing where all went well and there was no need to look."""
        if not any(each.is_watched or any(map(_is_trouble, _outcomes(each))) for each in deliveries):
            for position in {each.provider for each in deliveries if each.outcomes}:
                self._runs[position].end(work.now)
            return []
        states = providers.lock(work.tx, self._channel, len(self._tables)) or []
        before = [each.state for each in states]
        for delivery in deliveries:
            self._take_in(states, delivery, work.now)
        for provider, was in zip(states, before, strict=True):
            if provider.state != was:
                self._on_change(work, provider, states)
        providers.save(work.tx, states)
        return states

    def next_alert(self, states: Sequence[ProviderState]) -> float:
        times = (each.since + health.ALERT_AFTER for each in states if each.state != "up" and not each.alerted)
        return min(times, default=math.inf) if self._alert_to else math.inf

    def alert_if_due(self, work: UnitOfWork, states: Sequence[ProviderState]) -> None:
        """The states are locked, so that of all workers one tells."""
        for provider in states:
            if self.next_alert([provider]) <= work.now:
                provider.alerted = 1
                self._tell(work, provider, f"is {provider.state}", provider.cause, "critical")

    def _take_in(self, states: list[ProviderState], delivery: Delivery, now: float) -> None:
        provider, outcomes, run = states[delivery.provider], _outcomes(delivery), self._runs[delivery.provider]
        if provider.state == "paused" and not delivery.is_probe:
            return  # it was under way when the pause began
        is_outdated = provider.state == "up" and delivery.at < provider.changed_at <= now
        if asked := next((each for each in outcomes if each.status == "paused"), None):
            if not is_outdated:
                health.pause(provider, asked, now)
        elif not all(map(_is_trouble, outcomes)):
            run.end(now)
            if provider.state != "up":
                health.bring_up(provider, now)
        elif not outcomes:
            provider.next_probe = now if delivery.is_probe else provider.next_probe
        elif provider.state == "paused":  # no answer does not show that the account is mended
            health.pause(provider, Outcome("paused", provider.cause or ""), now)
        elif not is_outdated and self._seems_down(states, delivery, outcomes[0]):
            health.take_down(provider, outcomes[0], run.since, now)

    def _seems_down(self, states: list[ProviderState], delivery: Delivery, outcome: Outcome) -> bool:
        provider, table, run = states[delivery.provider], self._tables[delivery.provider], self._runs[delivery.provider]
        if outcome.concerns is None and any(map(table.host_of, delivery.addresses)):
            return False  # a recipient's own server says nothing about the others
        if provider.state == "down":
            return delivery.is_probe
        if delivery.is_early:  # a retry that was brought forward has failed before, and would make the channel flap
            return False
        if run.add(delivery.job.id, delivery.at) or outcome.concerns == "provider":
            return True
        # A quiet channel has too few messages for a run, so one that fails again is reason enough to fail over.
        has_failed_again = delivery.job.failures > 0 and run.answered_at < (delivery.job.tried_at or 0.0)
        return has_failed_again and any(each.state == "up" for each in states if each is not provider)

    def _on_change(self, work: UnitOfWork, provider: ProviderState, states: list[ProviderState]) -> None:
        name = self._name(provider)
        if provider.state == "up":
            log.warning("%s is back", name)
            if provider.alerted:
                provider.alerted = 0
                self._tell(work, provider, "is back", None, "info")
        elif provider.state == "paused":
            log.error("%s is paused, and its messages wait: %s", name, provider.cause)
        else:
            log.warning("%s seems to be down; probing it until it answers", name)
        if any(each.state == "up" for each in states):
            queue.hurry_retries(work.tx, self._channel, provider.since, work.now)

    def _name(self, provider: ProviderState) -> str:
        which = f"'s provider {provider_name(self._tables, provider.position)}" if len(self._tables) > 1 else ""
        return f"channel {self._channel}{which}"

    def _tell(self, work: UnitOfWork, provider: ProviderState, news: str, body: str | None, severity: str) -> None:
        if not self._alert_to:
            return
        data = {
            "channel": self._channel,
            "provider": provider_name(self._tables, provider.position),
            "state": provider.state,
        }
        fields = {"title": f"The {self._name(provider)} {news}", "body": body, "severity": severity, "data": data}
        call = Notify.parse(
            {"topic": ALERT_TOPIC, "to": self._alert_to, "thread": f"{self._channel} {provider.position}"} | fields
        )
        intake.accept(work, intake.prepare(work.engine.inside(work), [call]))


def _outcomes(delivery: Delivery) -> list[Outcome]:
    return [outcome for _, outcome in delivery.outcomes]


def _is_trouble(outcome: Outcome) -> bool:
    """A refusal of one address or message shows that the provider works."""
    return outcome.status == "paused" or (outcome.status == "retry" and outcome.concerns != "message")
