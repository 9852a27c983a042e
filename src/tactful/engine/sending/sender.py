"""From a claimed message to the outcome at each of its addresses. Whatever a channel does, it ends as an attempt."""

import asyncio
import logging
import time
from typing import Any

import msgspec

from tactful.channels.base import Channel
from tactful.channels.custom import OwnChannel
from tactful.config.channels.custom import CustomSettings
from tactful.engine.sending.delivery import Delivery
from tactful.engine.sending.writer import Writer
from tactful.model.errors import ComposeError, StorageError
from tactful.model.job import Attempt
from tactful.model.message import Message, Outcome
from tactful.model.recipient import Address

log = logging.getLogger("tactful")

_DETAIL_LENGTH = 500


class Sender:
    def __init__(self, name: str, channel: Channel[Any], writer: Writer) -> None:
        self.name = name
        self.channel = channel
        self._settings = channel.settings
        self._writer = writer
        self._is_failing = False
        is_users_own = isinstance(channel, OwnChannel) or isinstance(channel.settings, CustomSettings)
        self._sends_files = is_users_own or self._settings.style == "email"

    def compose(self, delivery: Delivery) -> Message | None:
        """One that cannot be built fails by itself."""
        try:
            if message := self._writer.compose(delivery, self._sends_files):
                if not isinstance(fitted := self.channel.fit(message), Message):
                    raise ComposeError(f"the channel's fit returned {type(fitted).__name__}, not a Message")
                delivery.message = fitted
        except StorageError as error:
            delivery.attempts.append(Attempt(delivery.at, "retry", str(error)))
        except Exception as error:
            cause = str(error) if isinstance(error, ComposeError) else type(error).__name__
            delivery.attempts.append(Attempt(delivery.at, "failed", f"cannot be built: {cause}"))
            log.error("message %s cannot be built: %s", delivery.job.public_id, cause, extra=_ids(delivery))
        return delivery.message

    def note(self, delivery: Delivery, address: Address, outcome: Outcome) -> None:
        detail = outcome.detail[:_DETAIL_LENGTH].encode(errors="replace").decode()
        if delivery.message and delivery.message.note:
            detail = f"{detail or outcome.status} ({delivery.message.note})"
        delivery.outcomes.append((address, outcome))
        delivery.attempts.append(Attempt(self._writer.now(), outcome.status, detail, self._settings.describe(address)))
        if outcome.status != "sent":  # the provider's reply may quote content, so it is for `explain` alone
            # One warning for a run of retries: an inline program shows nothing quieter, and an outage is no flood.
            level = logging.INFO if outcome.status == "retry" and self._is_failing else logging.WARNING
            id = delivery.job.public_id
            log.log(level, "message %s on %s: %s", id, self.name, outcome.status, extra=_ids(delivery))
        self._is_failing = outcome.status == "retry"

    async def carry_out(self, flight: Delivery) -> None:
        start = time.monotonic()
        must_read = flight.is_partial or (self._sends_files and flight.has_files)
        message = await asyncio.to_thread(self.compose, flight) if must_read else self.compose(flight)
        if message is None:
            return
        try:
            if len(flight.addresses) == 1:
                await self._send(flight, message, flight.addresses[0])
            else:
                await asyncio.gather(*(self._send(flight, message, address) for address in flight.addresses))
        finally:
            flight.seconds = time.monotonic() - start

    async def _send(self, delivery: Delivery, message: Message, address: Address) -> None:
        try:
            async with asyncio.timeout(self._settings.timeout):
                outcome = _checked(await self.channel.send(message, address))
        except TimeoutError:
            outcome = Outcome("retry", f"no answer within {self._settings.timeout:g} s")
        except (Exception, SystemExit) as error:  # whose text may hold a credential
            outcome = Outcome("retry", type(error).__name__)
        self.note(delivery, address, outcome)

    async def close(self) -> None:
        await self.channel.close()


def _checked(outcome: Outcome) -> Outcome:
    """A user's channel can return anything, and what is stored must be readable."""
    try:
        return msgspec.convert(msgspec.structs.asdict(outcome), Outcome)
    except (TypeError, msgspec.ValidationError) as error:  # it may well have gone out, so it is not retried
        return Outcome("failed", f"the channel returned no valid Outcome: {error}")


def _ids(delivery: Delivery) -> dict[str, str]:
    return {"message_id": delivery.job.public_id, "channel": delivery.job.channel}
