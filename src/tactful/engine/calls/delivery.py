"""What happens after a provider has taken a message: reports, and the addresses that they suppress."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from tactful.config.channels.base import ChannelSettings
from tactful.config.settings import Settings
from tactful.engine.calls.checks import checked_address, outbound_channel
from tactful.engine.calls.registry import performs, performs_together
from tactful.engine.core import Engine, UnitOfWork
from tactful.model.calls.delivery import Report, Unsuppress
from tactful.model.calls.queries import SuppressionsQuery
from tactful.model.errors import InvalidInput
from tactful.model.queue import QueuedMessage
from tactful.model.recipient import Address
from tactful.model.results import SuppressionPage, SuppressionReport
from tactful.model.storable import storable
from tactful.model.times import as_datetime
from tactful.model.words import SuppressionReason
from tactful.rules.delivery import deliveries_of, logged_address, report_key
from tactful.store.reports import message_log
from tactful.store.tables import delivery_reports, history, profiles, queue, recipients, suppressions
from tactful.store.tables.delivery_reports import STATUSES, ReportRow
from tactful.store.tables.suppressions import SuppressionRow

_DETAIL_LENGTH = 500
_MOST_AWAITED = 2000
_LOST = ("bounced", "undelivered")


class _Checked(NamedTuple):
    """A delivery report whose channel and address have been checked."""

    call: Report
    table: ChannelSettings
    address: Address
    detail: str | None


@performs_together(Report)
def report(engine: Engine, calls: Sequence[Report]) -> None:
    checked = []
    for position, call in enumerate(calls):
        try:
            table = outbound_channel(engine.settings, call.channel, "channel")
            detail = call.detail and storable(call.detail[:_DETAIL_LENGTH])
            checked.append(_Checked(call, table, reported_address(table, call.address), detail))
        except InvalidInput as error:
            raise error.at(position) from None
    engine.write(_store, checked)


def reported_address(table: ChannelSettings, address: object) -> Address:
    """An address as someone who reports it may give it, such as a push subscription by its endpoint alone."""
    if (shared := table.shared_address()) is not None:
        return shared
    if isinstance(address, str) and address.startswith("https://") and address.isprintable():
        return address.strip()
    return checked_address(table, address, "address")


def suppression(
    work: UnitOfWork, channel: str, address: Address, reason: SuppressionReason, detail: str | None = None
) -> SuppressionRow:
    table = work.settings.channels[channel]
    key, shown = work.keyed_hash(channel, table.identify(address)), report_key(table, table.describe(address))
    return SuppressionRow(key, reason, "", "", channel, shown, work.now, detail)


def _store(work: UnitOfWork, reports: list[_Checked]) -> None:
    messages = message_log.with_public_ids(work.tx, {each.call.message for each in reports if each.call.message})
    is_untied = any(not each.call.message and each.call.status in (*_LOST, "stopped") for each in reports)
    doubtful = _awaited_by_fallbacks(work) if is_untied else {}
    latest = delivery_reports.load(work.tx, [each.id for each in (*messages.values(), *doubtful.values())])
    advanced: dict[tuple[int, str], ReportRow] = {}
    suppressed: list[SuppressionRow] = []
    lost: list[QueuedMessage] = []
    for call, table, address, words in reports:
        message, status = messages.get(call.message or ""), "undelivered" if call.status == "stopped" else call.status
        if not call.message and status in _LOST:
            message = doubtful.get((call.channel, table.identify(address)))
        # A provider's words may quote the message.
        is_repeat, detail = False, None if message and message.sensitive_event else words
        if message and message.channel == call.channel and status in STATUSES:
            place = message.id, report_key(table, logged_address(table, address))
            is_repeat = place in latest and latest[place].status == call.status
            if place not in latest or STATUSES.index(status) > STATUSES.index(latest[place].status):
                latest[place] = advanced[place] = ReportRow(*place, status, work.now, detail)
                work.tally[status, call.channel, ""] += 1
                lost += [message] if status in _LOST else []
        elif status in STATUSES:
            work.tally[status, call.channel, ""] += 1
        if table.shared_address() is not None or is_repeat:  # a repeat must not undo an `unsuppress`
            continue
        if call.status == "started":  # a provider that refuses a number which said STOP calls it gone
            suppressions.add(work.tx, suppressed)
            suppressed.clear()
            suppressions.lift(work.tx, suppression(work, call.channel, address, "stopped").key, ["stopped", "gone"])
        elif call.status in ("bounced", "complained", "stopped"):
            suppressed.append(suppression(work, call.channel, address, call.status, detail))
    if awaited := queue.awaited_among(work.tx, [each.id for each in lost]):
        recipients.lock(work.tx, {each.recipient for each in lost if each.id in awaited})
        work.wakes |= bool(queue.wake_awaiting(work.tx, awaited, work.now))
    delivery_reports.save(work.tx, advanced.values())
    suppressions.add(work.tx, suppressed)


def _awaited_by_fallbacks(work: UnitOfWork) -> dict[tuple[str, str], QueuedMessage]:
    """By channel and address, the last message sent whose loss would make a fallback go.

    A report of a loss that names no message is taken to mean that one.
    """
    sent = history.with_ids(work.tx, queue.awaited_by_fallbacks(work.tx, _MOST_AWAITED))
    people = profiles.load(work.tx, {each.recipient for each in sent})
    found: dict[tuple[str, str], QueuedMessage] = {}
    for message in sorted(sent, key=lambda each: (each.finished_at or 0.0, each.id)):
        if table := work.settings.channels.get(message.channel):
            reached = {report_key(table, each.address) for each, _ in deliveries_of(message, {}, work.settings)}
            # The log shortens an address that is a credential, so such a one is known again from the profile.
            own = people[message.recipient].addresses.get(message.channel, [])
            whole = {table.identify(each) for each in own if report_key(table, logged_address(table, each)) in reached}
            found |= {(message.channel, identity): message for identity in reached | whole}
    return found


@performs(Unsuppress)
def unsuppress(engine: Engine, call: Unsuppress) -> bool:
    """Returns whether the address was suppressed."""
    table = outbound_channel(engine.settings, call.channel, "channel")
    identity = table.identify(reported_address(table, call.address))
    return bool(engine.write(lambda work: suppressions.lift(work.tx, work.keyed_hash(call.channel, identity))))


def list_suppressions(work: UnitOfWork, query: SuppressionsQuery) -> SuppressionPage:
    if query.channel:
        outbound_channel(work.settings, query.channel, "channel")
    keys = None if query.address is None else [work.keyed_hash(*each) for each in _identities(work.settings, query)]
    rows = suppressions.page(work.tx, query.channel, keys, query.cursor or "", query.limit + 1)
    found = list(dict.fromkeys(row.key for row in rows))
    cursor = found[query.limit - 1] if len(found) > query.limit else None
    return SuppressionPage([suppression_report(row) for row in rows if cursor is None or row.key <= cursor], cursor)


def suppression_report(row: SuppressionRow) -> SuppressionReport:
    scope = row.tenant or None, row.pattern or None
    return SuppressionReport(row.channel, row.address, row.reason, as_datetime(row.at), row.detail, *scope)


def _identities(settings: Settings, query: SuppressionsQuery) -> list[tuple[str, str]]:
    """The address on the channel asked for, or on each that could take it."""
    if query.channel:
        table = settings.channels[query.channel]
        return [(query.channel, table.identify(reported_address(table, query.address)))]
    found = []
    for name, table in settings.channels.items():
        with suppress(InvalidInput):
            found.append((name, table.identify(reported_address(table, query.address))))
    return found
