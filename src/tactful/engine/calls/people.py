"""Describing recipients: profile, addresses and groups."""

from collections.abc import Sequence

from tactful.engine.calls.checks import checked_address, checked_addresses, outbound_channel
from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.planning import plans
from tactful.model import limits
from tactful.model.calls.people import AddAddress, DeleteRecipient, RemoveAddress, SetGroup, SetRecipient
from tactful.model.errors import InvalidInput
from tactful.model.recipient import Address, Recipient
from tactful.model.results import Profile
from tactful.model.times import optional_time
from tactful.store.maintenance import erasure
from tactful.store.tables import groups, pending, recipients


def set_recipient(engine: Engine, call: SetRecipient) -> None:
    try:
        set_recipients(engine, [call])
    except InvalidInput as error:
        raise error.at(None) from None


def set_recipients(engine: Engine, calls: Sequence[SetRecipient]) -> None:
    addresses = []
    for position, call in enumerate(calls):
        try:
            addresses.append(checked_addresses(engine.settings, call.addresses or {}))
        except InvalidInput as error:
            raise error.at(position) from None
    engine.write(_describe, calls, addresses)


def _describe(work: UnitOfWork, calls: Sequence[SetRecipient], addresses: list[dict[str, list[Address]]]) -> None:
    people = recipients.lock(work.tx, {call.id for call in calls})
    memberships: dict[str, list[str]] = {}
    for call, by_channel in zip(calls, addresses, strict=True):
        recipient = people[call.id]
        for name, value in call.given("name", "locale", "timezone", "quiet_hours", "digest_at", "digest_day").items():
            setattr(recipient, name, value)
        if call.given("quiet_until"):
            recipient.quiet_until = call.quiet_until.timestamp() if call.quiet_until else None
        if call.given("addresses") and call.addresses is None:
            by_channel = {channel: [] for channel in recipient.addresses}
        for channel, listed in by_channel.items():
            _replace_addresses(work, recipient, channel, listed)
        if call.given("groups"):
            memberships[call.id] = call.groups or []
    recipients.save(work.tx, people.values())
    groups.leave_all(work.tx, list(memberships))
    groups.add(work.tx, [(name, id) for id, names in memberships.items() for name in names])
    plans.retime(work, people)


def _replace_addresses(work: UnitOfWork, recipient: Recipient, channel: str, listed: list[Address]) -> None:
    """A gone address stays disabled while it is listed, so that a routine sync does not revive it."""
    was_gone = recipient.gone.pop(channel, [])
    recipient.addresses.pop(channel, None)
    if listed:
        recipient.addresses[channel] = listed
        if gone := [each for each in map(work.settings.channels[channel].identify, listed) if each in was_gone]:
            recipient.gone[channel] = gone


def change_address(engine: Engine, call: AddAddress) -> None:
    """Adding a disabled address enables it again."""
    table = outbound_channel(engine.settings, call.channel, "channel")

    def change(work: UnitOfWork) -> None:
        recipient = recipients.lock(work.tx, [call.id])[call.id]
        own = {table.identify(each): each for each in recipient.addresses.get(call.channel, [])}
        is_named = isinstance(call.address, str) and (call.address in own or call.address.startswith("https://"))
        if isinstance(call, RemoveAddress) and is_named:  # such as a push subscription, by its endpoint alone
            own.pop(call.address.strip(), None)
        else:
            address = checked_address(table, call.address, "address")
            own.pop(table.identify(address), None)
            _replace_addresses(work, recipient, call.channel, list(own.values()))
            if not isinstance(call, RemoveAddress):
                own[table.identify(address)] = address
        if len(own) > limits.ADDRESSES_PER_CHANNEL:  # dead devices make room for live ones
            own = {key: each for key, each in own.items() if key not in recipient.gone.get(call.channel, ())}
        if len(own) > limits.ADDRESSES_PER_CHANNEL:
            raise InvalidInput(f"{call.id} has {limits.ADDRESSES_PER_CHANNEL} on this channel already", "address")
        _replace_addresses(work, recipient, call.channel, list(own.values()))
        recipients.save(work.tx, [recipient])

    engine.write(change)


def get_recipient(work: UnitOfWork, id: str) -> Profile | None:
    found = recipients.described(work.tx, id)
    names = groups.of_recipients(work.tx, [id])[id]
    if found is None and not names:
        return None
    recipient = found or Recipient(id)
    live: dict[str, list[Address]] = {}
    disabled: dict[str, list[Address]] = {}
    for channel, listed in recipient.addresses.items():
        table = work.settings.channels.get(channel)
        for address in listed:
            is_gone = table is not None and table.identify(address) in recipient.gone.get(channel, ())
            (disabled if is_gone else live).setdefault(channel, []).append(address)
    return Profile(
        id,
        recipient.name,
        recipient.locale,
        recipient.timezone,
        names,
        live,
        disabled,
        recipient.quiet_hours,
        optional_time(recipient.quiet_until),
        recipient.digest_at,
        recipient.digest_day,
        recipient.presence,
    )


def delete_recipient(engine: Engine, call: DeleteRecipient) -> None:
    naming = engine.read(lambda work: erasure.events_naming(work.tx, call.id))

    def erase(work: UnitOfWork) -> None:
        pending.lock(work.tx)
        recipients.hold(work.tx, [call.id])
        erasure.erase(work.tx, call.id, naming)

    engine.write(erase)


def set_group(engine: Engine, call: SetGroup) -> None:
    def change(work: UnitOfWork) -> None:
        groups.add(work.tx, [(call.name, id) for id in call.add])
        groups.remove(work.tx, call.name, call.remove)

    engine.write(change)
