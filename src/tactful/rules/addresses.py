"""Where a recipient is reached on a channel."""

from tactful.config.settings import Settings
from tactful.model.event import Event
from tactful.model.names import OWNER
from tactful.model.recipient import Address, Recipient


def addresses_of(recipient: Recipient, channel: str, event: Event, settings: Settings) -> list[Address]:
    table = settings.channels[channel]
    if (shared := table.shared_address()) is not None:
        return [shared]
    if channel in event.content.addresses and event.content.addressee == recipient.id:
        return event.content.addresses[channel]
    if own := recipient.addresses.get(channel):
        if gone := recipient.gone.get(channel):
            return [address for address in own if table.identify(address) not in gone]
        return own
    # Never disabled: only a change to the configuration could mend these, and each failure should show.
    return settings.owner_addresses.get(channel, []) if recipient.id == OWNER else []
