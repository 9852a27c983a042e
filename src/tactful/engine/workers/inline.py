"""How a round of sending went, for a command that did it in a worker's place."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tactful.engine.core import Engine, UnitOfWork
from tactful.model.queue import QueuedMessage
from tactful.store.reports import message_log

_EXAMPLES = 5
_PAGE = 5000


@dataclass(slots=True)
class Round:
    """What one round of sending came to."""

    sent: int  # of the messages that it opened
    waiting: int
    failures: int = 0  # for good or for now, also of earlier messages that it tried again
    examples: list[QueuedMessage] = field(default_factory=list)


def observe(engine: Engine, send: Callable[[], None]) -> Round:
    start, last_id = engine.read(lambda work: (work.now, message_log.last_id(work.tx)))
    send()
    return engine.read(_since, start, last_id)


def _since(work: UnitOfWork, start: float, last_id: int) -> Round:
    result = Round(message_log.sent_after(work.tx, last_id), sum(message_log.waiting_by_channel(work.tx).values()))
    after = 0
    while page := message_log.troubled(work.tx, start, after, _PAGE):
        tried = [message for message in page if message.log and message.log[-1].at >= start]
        result.failures += len(tried)
        result.examples = (result.examples + tried)[:_EXAMPLES]
        after = page[-1].id
    return result
