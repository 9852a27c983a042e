"""What will happen to one recipient's waiting work if nothing changes: the planner, run ahead in memory."""

import math
from collections import deque
from dataclasses import dataclass, field

from tactful.model.event import Event
from tactful.model.queue import Lane, QueuedItem, QueuedMessage
from tactful.model.recipient import Recipient
from tactful.model.words import Hold
from tactful.rules.planner import Planner
from tactful.rules.routing import Routes, routes_of


@dataclass(slots=True)
class Forecast:
    # For each message that will leave: when, and the last thing it waits for.
    departures: dict[QueuedMessage, tuple[float, Hold | None]] = field(default_factory=dict)
    # By id, for the events that are not fanned out yet.
    routes: dict[str, Routes] = field(default_factory=dict)
    entries: dict[tuple[str, str], QueuedItem] = field(default_factory=dict)


def run_ahead(planner: Planner, recipient: Recipient, coming: list[Event]) -> Forecast:
    forecast = Forecast()
    arrivals = deque(sorted(coming, key=lambda event: (event.at, event.id)))
    while True:
        planner.messages = [each for each in planner.messages if each.count and each not in forecast.departures]
        next_due = min((each.due or 0.0 for each in planner.messages), default=math.inf)
        if arrivals and arrivals[0].at < next_due:
            planner.now = max(planner.now, arrivals[0].at)
            moment = arrivals[0].at
            while arrivals and arrivals[0].at == moment:
                _arrive(arrivals.popleft(), planner, recipient, forecast)
            planner.plan()
        elif planner.messages:
            planner.now = max(planner.now, next_due)
            horizon = min(planner.now, arrivals[0].at) if arrivals else planner.now
            due = [each for each in planner.messages if (each.due or 0.0) <= horizon]
            for message in planner.release(due):
                planner.seal(message)
                forecast.departures[message] = planner.now, message.hold
        else:
            return forecast


def _arrive(event: Event, planner: Planner, recipient: Recipient, forecast: Forecast) -> None:
    routes = forecast.routes[event.id] = routes_of(event, recipient, planner.settings, planner.now)
    for channel, route in routes.items():
        if isinstance(route, Lane):
            entry = forecast.entries[event.id, channel] = QueuedItem(0, channel, event)
            planner.place(entry, recipient.id, route)
