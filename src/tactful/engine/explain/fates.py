"""What becomes of one event for one recipient, on each channel."""

from tactful.engine.calls.reports import attempts_of
from tactful.engine.core import UnitOfWork
from tactful.engine.explain.load_forecast import HORIZON, foresee
from tactful.engine.explain.wording import Narrator
from tactful.model.event import Event
from tactful.model.queue import Lane, QueuedMessage, Skip
from tactful.model.recipient import Recipient
from tactful.model.results import Fate
from tactful.model.times import as_datetime, optional_time
from tactful.rules.forecast import Forecast
from tactful.rules.preferences import look_up, rules_for
from tactful.rules.routing import is_left_out
from tactful.store.reports.history import Told
from tactful.store.tables import messages


class Fates:
    def __init__(self, work: UnitOfWork, event: Event, recipient: Recipient) -> None:
        self._work = work
        self._event = event
        self._recipient = recipient
        self._narrator = Narrator(recipient.timezone or work.settings.timezone, work.now)

    def of(self, told: Told | None) -> list[Fate]:
        event, settings = self._event, self._work.settings
        channels = settings.topics.get(event.topic).channels
        if told and (told.verdicts or told.places):
            return self._after_fan_out(told)
        if cancelled_at := (told and told.cancelled_at) or event.cancelled_at:
            return [self._skipped(channel, Skip("cancelled", at=cancelled_at)) for channel in channels]
        if is_left_out(event, self._recipient.id, settings):
            return [self._narrator.tell(self._fate(channel, None, "actor", is_skipped=True)) for channel in channels]
        forecast = foresee(self._work, self._recipient, self._neighbours(), about=event)
        routes = forecast.routes[event.id].items()
        return [self._before_fan_out(channel, route, forecast) for channel, route in routes]

    def _before_fan_out(self, channel: str, route: Lane | Skip | None, forecast: Forecast) -> Fate:
        if isinstance(route, Lane):
            return self._foretold(channel, forecast)
        if route:
            return self._skipped(channel, route, ahead=True)
        if self._event.at > self._work.now:
            return self._narrator.tell(self._fate(channel, self._event.at, "scheduled"))
        if channel == "inbox":  # a look at the inbox does not wait for a worker
            return self._shown(channel)
        return self._narrator.tell(self._fate(channel, self._event.at, None))

    def _after_fan_out(self, told: Told) -> list[Fate]:
        fates = []
        for channel, skip in told.verdicts.items():
            if told.cancelled_at and channel == "inbox" and not skip:
                skip = Skip("cancelled", at=told.cancelled_at)
            fates.append(self._skipped(channel, skip) if skip else self._shown(channel))
        found = messages.with_ids(self._work.tx, [id for id, _ in told.places.values()])
        by_id = {message.id: message for message in found}
        carrying = [by_id[id] for id, skip in told.places.values() if not skip and id in by_id]
        waiting = [each for each in carrying if each.state in ("waiting", "queued")]
        if waiting:
            forecast = foresee(self._work, self._recipient, self._neighbours(*waiting), notification=told.id)
        for channel, (id, skip) in told.places.items():
            message = by_id.get(id)
            # Dropped only from a retry: an earlier attempt had reached one of their devices.
            if skip and not (message and any(a.status == "sent" and a.at < (skip.at or 0) for a in message.log)):
                fates.append(self._skipped(channel, skip, message))
            elif message in waiting:
                fates.append(self._foretold(channel, forecast))
            elif message:
                state = "sent" if skip or message.state == "queued" else message.state
                ended = Fate(self._recipient.id, channel, state, optional_time(message.finished_at))
                fates.append(self._with_message(ended, message))
        order = self._work.settings.topics.get(self._event.topic).channels
        return sorted(fates, key=lambda fate: order.index(fate.channel) if fate.channel in order else len(order))

    def _neighbours(self, *own: QueuedMessage) -> list[QueuedMessage]:
        """Its messages, and those that it could join or follow."""
        tx, ids = self._work.tx, [self._recipient.id]
        others = messages.open_for(tx, ids)[:HORIZON]
        if not own or any(message.lane.presence for message in own):
            others += messages.waiting_for(tx, ids, "presence")[:HORIZON]
        return list({message.id: message for message in (*others, *own)}.values())

    def _foretold(self, channel: str, forecast: Forecast) -> Fate:
        entry = forecast.entries[self._event.id, channel]
        if entry.skip or entry.message is None:
            return self._skipped(channel, entry.skip or Skip("cancelled"), ahead=True)
        time, hold = forecast.departures[entry.message]
        if time <= self._work.now:
            fate = self._fate(channel, time, None)
            if (table := self._work.settings.channels.get(channel)) is None:
                fate.rule = f"channels.{channel} is not configured here"
            elif table.rate:
                fate.rule = f"channels.{channel} sends at most {table.rate.sends} in {table.rate.seconds:g} s"
        else:
            fate = self._fate(channel, time, hold or "scheduled")
            fate.rule = self._rule_behind(hold, channel)
        self._with_message(fate, entry.message)
        if self._event.at > self._work.now:  # the text tells of the later wait too
            fate.reason = "scheduled"
        return fate

    def _rule_behind(self, hold: str | None, channel: str) -> str | None:
        event, id = self._event, self._recipient.id
        topic = self._work.settings.topics.get(event.topic, channel)
        match hold:
            case "digest":
                return look_up("digest", rules_for(self._recipient, event.topic, event.thread, channel), topic)[1]
            case "batch" | "presence":
                return topic.sources.get(hold, "the default")
            case "quiet_hours":
                hours = f"quiet hours, {self._recipient.quiet_hours}"
                return f"{id}'s pause" if (self._recipient.quiet_until or 0) > self._work.now else f"{id}'s {hours}"
        return None

    def _fate(self, channel: str, time: float | None, reason: str | None, is_skipped: bool = False) -> Fate:
        return Fate(self._recipient.id, channel, "skipped" if is_skipped else "waiting", optional_time(time), reason)

    def _shown(self, channel: str) -> Fate:
        return self._narrator.tell(Fate(self._recipient.id, channel, "sent", as_datetime(self._event.at)))

    def _skipped(self, channel: str, skip: Skip, message: QueuedMessage | None = None, ahead: bool = False) -> Fate:
        fate = self._fate(channel, skip.at or self._event.at, skip.reason, is_skipped=not ahead)
        fate.rule, fate.will_skip, fate.attempts = skip.rule, ahead, attempts_of(message) if message else []
        return self._narrator.tell(fate)

    def _with_message(self, fate: Fate, message: QueuedMessage) -> Fate:
        fate.message = message.public_id if message.id else None
        fate.others = max(0, message.count - 1)
        fate.template = message.template
        fate.attempts = attempts_of(message)
        return self._narrator.tell(fate, message)
