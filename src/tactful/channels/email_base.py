"""What all email channels share, over SMTP and over HTTP."""

import asyncio

from msgspec.structs import replace

from tactful.channels.base import Channel, S
from tactful.channels.mail_ids import mail_secret
from tactful.content.cut import cut_characters, one_line
from tactful.model.message import Message

_SUBJECT_CHARACTERS = 900


class EmailChannel(Channel[S]):
    """A channel that sends email."""

    sends_attachments = True
    _mail_secret: str | None = None

    def fit(self, message: Message) -> Message:
        return replace(message, title=cut_characters(one_line(message.title), _SUBJECT_CHARACTERS))

    async def signing_secret(self) -> str:
        """What the ids in an email's headers are signed with."""
        self._mail_secret = self._mail_secret or await asyncio.to_thread(mail_secret, self.context.kept_secret)
        return self._mail_secret
