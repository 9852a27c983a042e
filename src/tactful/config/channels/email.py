"""What every type of email channel shares."""

from typing import ClassVar, Literal

from tactful.config.channels.base import ChannelSettings
from tactful.model.mailbox import Mailbox, mailbox_identity, parse_mailbox
from tactful.model.recipient import Address


class EmailSettings(ChannelSettings):
    """A channel whose addresses are mailboxes."""

    style: ClassVar[Literal["text", "push", "email"]] = "email"

    sender: Mailbox

    def parse_address(self, address: object) -> Address:
        if not isinstance(address, str):
            raise ValueError("should be an email address")
        parse_mailbox(address)
        return address.strip()

    def identify(self, address: Address) -> str:
        return mailbox_identity(str(address))
