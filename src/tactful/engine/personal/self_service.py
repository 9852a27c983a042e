"""What recipients see and change on their preferences page. Each change is one transaction."""

import hashlib
from collections.abc import Callable, Mapping
from typing import NamedTuple

from tactful.engine.calls import people
from tactful.engine.calls.follow_ups import follow_up
from tactful.engine.calls.preferences import Review
from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.personal.choices import Choice, Place
from tactful.engine.personal.holder import Holder, locked_holder, save_rules
from tactful.engine.sending.links import Link, own_addresses
from tactful.model.calls.people import AddAddress, RemoveAddress, SetRecipient
from tactful.model.recipient import Address, Recipient
from tactful.store.tables import unsubscribes


class Standing(NamedTuple):
    """A recipient's settings as they are now."""

    recipient: Recipient
    rows: dict[Place, Choice]  # on the channels that can reach them
    unsubscribes: int  # how often they have unsubscribed through a link of this tenant


class Edits(NamedTuple):
    """What a recipient wants changed."""

    profile: Mapping[str, object]  # fields of `set_recipient`
    choices: Mapping[Place, Choice]


class Device(NamedTuple):
    """A phone or a browser that gets pushes."""

    channel: str
    type: str  # of the channel
    address: Address
    identity: str
    is_gone: bool

    @property
    def id(self) -> str:
        """A digest, because the address itself is a credential."""
        return hashlib.sha256(self.identity.encode()).hexdigest()


def standing_of(work: UnitOfWork, holder: Holder) -> Standing:
    rows = {row: choice for row, choice in holder.choices().rows().items() if _can_reach(holder, row.channel)}
    return Standing(holder.recipient, rows, unsubscribes.load(work.tx, holder.unsubscribes_key, work.now).count)


def _can_reach(holder: Holder, channel: str) -> bool:
    """An email may go to an address that its event gave, and a browser can be added on the page."""
    table = holder.settings.channels.get(channel)
    if table is None or table.style == "email" or table.type == "webpush":
        return True
    return bool(own_addresses(holder.recipient, channel, holder.settings))


def save_settings(engine: Engine, link: Link, decide: Callable[[Standing, float], Edits]) -> None:
    """`decide` sees the settings and the time under the recipient's lock, so no other change comes between."""

    def save(work: UnitOfWork) -> None:
        holder = locked_holder(work, link)
        edits, draft = decide(standing_of(work, holder), work.now), holder.choices()
        draft.choose(edits.choices)
        has_new_rules = save_rules(work, holder, draft)
        if edits.profile:
            people.set_recipients(engine.inside(work), [SetRecipient.parse({**edits.profile, "id": link.recipient})])
        if has_new_rules:
            follow_up(work, Review([link.recipient]))

    engine.write(save)


def devices_of(work: UnitOfWork, recipient: Recipient) -> list[Device]:
    found = []
    for channel, table in work.settings.channels.items():
        if table.style == "push":
            addresses = {table.identify(each): each for each in recipient.addresses.get(channel, ())}
            gone = people.disabled_among(work, channel, list(addresses))
            found += [Device(channel, table.type, each, name, name in gone) for name, each in addresses.items()]
    return found


def add_device(engine: Engine, link: Link, channel: str, address: str) -> None:
    def add(work: UnitOfWork) -> None:
        locked_holder(work, link)
        call = AddAddress.parse({"id": link.recipient, "channel": channel, "address": address})
        people.change_address(engine.inside(work), call)

    engine.write(add)


def remove_device(engine: Engine, link: Link, id: str) -> None:
    def remove(work: UnitOfWork) -> None:
        for device in devices_of(work, locked_holder(work, link).recipient):
            if device.id == id:
                call = RemoveAddress(id=link.recipient, channel=device.channel, address=device.address)
                people.change_address(engine.inside(work), call)

    engine.write(remove)
