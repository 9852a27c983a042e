"""A digest or catch-up of very many items. Loading them inside the claim would hold up everybody else."""

from msgspec.structs import replace

from tactful.engine.core import UnitOfWork
from tactful.engine.planning import plans
from tactful.engine.sending.delivery import Delivery
from tactful.model.queue import QueuedMessage
from tactful.store.tables import items

LARGE = 5000


def is_large(message: QueuedMessage) -> bool:
    return message.count > LARGE and message.lane.kind != "batch"  # whose time can turn on any one item


def fill_with_sample(work: UnitOfWork, message: QueuedMessage) -> None:
    """Enough for the claim to see whether it still goes."""
    items.fill_with(work.tx, [message], items.notifications_in(work.tx, [message.id], plans.LOADED_WHOLE))


def complete(work: UnitOfWork, delivery: Delivery) -> None:
    """Loads and reviews all its items, in a transaction that only reads. The record stores what dropped out."""
    whole = replace(delivery.job, entries=[])
    items.fill(work.tx, [whole])
    planner = plans.planner_for(work, {whole.recipient: delivery.recipient}, [whole])
    planner.review(whole)
    delivery.dropped = list(planner.moved)
    delivery.job.entries, delivery.job.count = whole.entries, whole.count
    whole.entries = []
