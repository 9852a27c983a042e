"""Recording how deliveries went."""

from bisect import bisect_left

from msgspec.structs import replace

from tactful.config.channels.base import ChannelSettings
from tactful.engine.core import UnitOfWork
from tactful.engine.planning import plans
from tactful.engine.sending.delivery import Delivery
from tactful.model.queue import QueuedMessage
from tactful.rules import retry
from tactful.store.tables import claims, messages, recipients

# The upper bounds, in seconds, of the histograms of lateness and send time.
BUCKETS = (0.01, 0.05, 0.25, 1.0, 5.0, 15.0, 60.0, 300.0, 3600.0, float("inf"))
_BUCKET_NAMES = [str(bound) for bound in BUCKETS]


def record(work: UnitOfWork, channel: str, deliveries: list[Delivery]) -> None:
    table = work.settings.channels[channel]
    ids = {each.job.recipient for each in deliveries}
    recipients.hold(work.tx, ids)  # or a claim could queue a message behind one that has just ended
    concluded = [_concluded(work, table, each) for each in deliveries]
    messages.record(work.tx, concluded)
    plans.save_moved(work, [entry for each in deliveries for entry in each.dropped])
    claims.advance_lines(work.tx, channel, ids)
    _disable_gone(work, channel, deliveries)
    if any(each.revived for each in deliveries):
        claims.hurry_retries(work.tx, channel, work.now)
    for message in concluded:
        work.tally["retried" if message.state == "waiting" else message.state, channel, ""] += 1
    work.tally["items_sent", channel, ""] += sum(each.count for each in concluded if each.state == "sent")
    _observe(work, "lateness", channel, [each.lateness for each in deliveries if each.lateness is not None])
    _observe(work, "send_time", channel, [each.seconds for each in deliveries])


def _concluded(work: UnitOfWork, table: ChannelSettings, delivery: Delivery) -> QueuedMessage:
    message = replace(delivery.job, log=[*delivery.job.log])  # a copy, since the transaction may run again
    pauses = [outcome.retry_after for _, outcome in delivery.outcomes if outcome.retry_after]
    retry.conclude(
        message,
        delivery.attempts,
        table.retry,
        work.now,
        retry_after=max(pauses, default=None),
        early=delivery.early,
    )
    if not message.count:
        message.state, message.hold, message.due, message.finished_at = "skipped", None, None, work.now
    if message.state == "waiting":
        done = [table.identify(address) for address, outcome in delivery.outcomes if outcome.status != "retry"]
        message.settled = message.settled + done
    else:
        message.settled = []
    if delivery.message:
        message.template = delivery.message.template
    return message


def _disable_gone(work: UnitOfWork, channel: str, deliveries: list[Delivery]) -> None:
    gone = [
        (each.job.recipient, address)
        for each in deliveries
        for address, outcome in each.outcomes
        if outcome.status == "gone"
    ]
    if not gone:
        return
    identify = work.settings.channels[channel].identify
    people, changed = recipients.load(work.tx, [id for id, _ in gone]), {}
    for id, address in gone:
        recipient, identity = people[id], identify(address)
        is_theirs = identity in map(identify, recipient.addresses.get(channel, ()))
        if is_theirs and identity not in recipient.gone.get(channel, ()):
            recipient.gone.setdefault(channel, []).append(identity)
            changed[id] = recipient
    recipients.save(work.tx, changed.values())


def _observe(work: UnitOfWork, name: str, channel: str, values: list[float]) -> None:
    for value in values:
        work.tally[name, channel, _BUCKET_NAMES[bisect_left(BUCKETS, value)]] += 1
    work.tally[name, channel, "sum"] += round(sum(values) * 1000)  # in milliseconds
