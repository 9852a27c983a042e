"""All that waits for one recipient."""

from tactful.engine.core import UnitOfWork
from tactful.engine.explain.load_forecast import foresee, hold_to_name
from tactful.engine.explain.wording import Narrator
from tactful.engine.wording import shown_items
from tactful.model.results import WaitingMessage
from tactful.model.times import as_datetime

_TITLES = 5


def waiting(work: UnitOfWork, id: str) -> list[WaitingMessage]:
    """The messages that they will get, soonest first."""
    departures, _, facts = foresee(work, id)
    narrator = Narrator(facts.zone_of(facts.recipients[id]), work.now)
    firsts = {
        message: sorted((item.notification for item in message.items), key=lambda each: (each.at, each.event.id))[
            :_TITLES
        ]
        for message in departures
    }
    shown = iter(shown_items(work, [each for some in firsts.values() for each in some]))
    coming = []
    for message, (seconds, last_hold) in departures.items():
        accepted_at, titles = firsts[message][0].at, [next(shown).title for _ in firsts[message]]
        time, topic = as_datetime(seconds), facts.topic(firsts[message][0].event, message.channel)
        hold = hold_to_name(last_hold, topic, accepted_at, work.now) if seconds > work.now else None
        text = narrator.wait(time, hold, message, accepted_at)
        if accepted_at > work.now:  # the text tells of the later wait too
            hold = "scheduled"
        coming.append(
            WaitingMessage(message.channel, time, hold, message.count, titles, text, message.lane.tenant or None)
        )
    return coming
