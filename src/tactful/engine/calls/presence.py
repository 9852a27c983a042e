"""Whether a recipient is at the app."""

from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.planning import plans
from tactful.model.calls.people import SetPresence
from tactful.model.words import Presence
from tactful.store.tables import recipients


def set_presence(engine: Engine, call: SetPresence) -> None:
    # Heartbeats repeat the same status, and must cost no write.
    if engine.read(lambda work: recipients.load(work.tx, [call.id])[call.id].presence) != call.status:
        engine.write(change_presence, {call.id: call.status})


def change_presence(work: UnitOfWork, statuses: dict[str, Presence]) -> None:
    people = recipients.lock(work.tx, statuses)
    changed = {id: recipient for id, recipient in people.items() if recipient.presence != statuses[id]}
    for id, recipient in changed.items():
        recipient.presence, recipient.presence_since = statuses[id], work.now
    recipients.save(work.tx, changed.values())
    plans.retime(work, changed)
