"""What will happen to one recipient's waiting work if nothing changes: the planner, run ahead in memory."""

import math
from collections import deque

from tactful.model.job import ENDED
from tactful.model.queue import Notification, QueuedItem, QueuedMessage
from tactful.model.words import Hold
from tactful.rules.planner import Planner

# For each message that will leave: when, and the last thing that it waits for.
Departures = dict[QueuedMessage, tuple[float, Hold | None]]


def run_ahead(planner: Planner, waiting: list[QueuedMessage], coming: list[Notification]) -> Departures:
    """Takes every send to succeed. Afterwards, each notification's routes say what becomes of it."""
    facts, packer = planner.facts, planner.packer
    departures: Departures = {}
    arrivals = deque(sorted(coming, key=lambda each: (each.at, each.event.id)))
    live = dict.fromkeys(waiting)
    last_holds: dict[QueuedItem, Hold | None] = {}  # by item, since one may pass through several messages
    while True:
        _wake_those_awaiting(list(live), planner)
        live = {each: None for each in (*live, *packer.changed) if each.state not in ENDED and each.items}
        packer.changed.clear()
        next_due = min((each.due or 0.0 for each in live), default=math.inf)
        if arrivals and arrivals[0].at < next_due:
            moment = arrivals[0].at
            facts.now = max(facts.now, moment)
            while arrivals and arrivals[0].at == moment:
                planner.route(arrivals.popleft(), tier=0)
            planner.plan()
        elif live:
            facts.now = max(facts.now, next_due)
            horizon = min(facts.now, arrivals[0].at) if arrivals else facts.now
            holds = {each: each.hold for each in live if (each.due or 0.0) <= horizon}
            for message, hold in holds.items():
                last_holds |= {item: _more_telling(hold, last_holds.get(item)) for item in message.items}
            for message in planner.release(list(holds)):
                if planner.seal(message):
                    departures[message] = facts.now, last_holds.get(message.items[0])
                    message.state, message.finished_at = "sent", facts.now
                    packer.awaited[message] = None
        else:
            return departures


def _more_telling(hold: Hold | None, earlier: Hold | None) -> Hold | None:
    """Of `after` or a fallback and the short window behind it, the first is what a reader wants to know."""
    return earlier if hold is None or (hold == "batch" and earlier in ("after", "fallback")) else hold


def _wake_those_awaiting(live: list[QueuedMessage], planner: Planner) -> None:
    if awaited := planner.packer.awaited:
        changed = {*awaited, *(each.id for each in awaited if each.id)}
        for message in live:
            if message.awaits in changed:
                message.due, message.awaits = planner.facts.now, None
        awaited.clear()
