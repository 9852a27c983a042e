"""All that waits for one recipient."""

from tactful.engine.core import UnitOfWork
from tactful.engine.explain.load_forecast import foresee_all
from tactful.engine.explain.wording import Narrator
from tactful.model.results import WaitingMessage
from tactful.model.times import as_datetime
from tactful.store.tables import recipients

_TITLES = 5


def waiting(work: UnitOfWork, id: str) -> list[WaitingMessage]:
    """The messages that they will get, soonest first."""
    recipient = recipients.load(work.tx, [id])[id]
    narrator = Narrator(recipient.timezone or work.settings.timezone, work.now)
    coming = []
    for message, (seconds, last_hold) in foresee_all(work, recipient).departures.items():
        time, hold = as_datetime(seconds), (last_hold or "scheduled") if seconds > work.now else None
        titles = [entry.event.title for entry in message.entries[:_TITLES]]
        text = narrator.wait(time, hold, message)
        if message.oldest > work.now:  # the text tells of the later wait too
            hold = "scheduled"
        coming.append(WaitingMessage(message.channel, time, hold, message.count, titles, text))
    return coming
