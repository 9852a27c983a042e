"""From a claimed message to the outcome at each of its addresses. Whatever a channel does, it ends as an attempt."""

import asyncio
import logging
import re
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import Any

import msgspec

from tactful.channels.base import Channel
from tactful.channels.outcomes import SENT
from tactful.channels.threads import Threads
from tactful.engine.sending.delivery import Delivery
from tactful.engine.sending.drafts import Drafter
from tactful.model.errors import ComposeError, StorageError, frames_of
from tactful.model.job import Attempt
from tactful.model.message import Message, Outcome
from tactful.model.recipient import Address
from tactful.model.storable import storable
from tactful.rules.delivery import logged_address

log = logging.getLogger("tactful")

_SIGNED_LINK = re.compile(r"(/(?:acknowledge|preferences|unsubscribe)\\?/)[\w.-]+")
_DETAIL_LENGTH = 500


class Sender:
    """Composes and sends through one provider of a channel."""

    def __init__(self, channel: Channel[Any], drafter: Drafter, now: Callable[[], float], provider: str | None) -> None:
        """`provider` is its name in attempts, on a channel that has several."""
        self.channel = channel
        self.table = channel.settings
        self._drafter = drafter
        self._now = now
        self._provider = provider
        self._is_failing = False
        # Urgent messages have a thread of their own, so that they wait for no other's template.
        self._composing = {is_urgent: Threads(1) for is_urgent in (False, True)}

    async def carry_out(self, delivery: Delivery) -> None:
        # Composing leaves the event loop if it reads the database or may run a template.
        if delivery.is_partial or delivery.may_use_template or delivery.has_files:
            messages = await self._composing[delivery.job.is_urgent].run(partial(self.compose, delivery))
        else:
            messages = self.compose(delivery)
        if not messages:
            return
        start = time.monotonic()
        try:
            if len(delivery.addresses) == 1:
                await self._send(delivery, messages[0], delivery.addresses[0])
            else:
                await asyncio.gather(*map(partial(self._send, delivery), cycle(messages), delivery.addresses))
        finally:
            delivery.seconds = time.monotonic() - start

    def compose(self, delivery: Delivery) -> list[Message]:
        """Makes one message for all addresses, or one for each. A delivery that cannot be built fails by itself."""
        try:
            drafts, messages = self._drafter.drafts(delivery, self.table, self.channel.sends_attachments), []
            for draft in drafts:
                if self.table.type == "webhook":  # its body holds every item, and is made on the event loop
                    draft.items = list(draft.items)
                if not isinstance(fitted := self.channel.fit(delivery.context.composer.compose(draft)), Message):
                    raise ComposeError(f"the channel's fit returned {type(fitted).__name__}, not a Message")
                messages.append(fitted)
            delivery.message = messages[0] if messages else None
            return messages
        except StorageError as error:
            delivery.attempts.append(Attempt(delivery.at, "retry", str(error)))
        except Exception as error:
            is_quotable = isinstance(error, ComposeError) and not delivery.job.sensitive_event
            delivery.attempts.append(
                Attempt(delivery.at, "failed", f"cannot be built: {error if is_quotable else type(error).__name__}")
            )
            cause = error if is_quotable else frames_of(error)
            log.error("message %s cannot be built: %s", delivery.job.public_id, cause, extra=_ids(delivery))
        return []

    def note(self, delivery: Delivery, address: Address, outcome: Outcome) -> None:
        detail = outcome.detail and _for_the_log(outcome.detail)
        if delivery.job.sensitive_event:  # what follows the kind of reply may quote the content
            detail = _without_content(detail, delivery)
            outcome = msgspec.structs.replace(outcome, detail=detail)
        elif notes := self._notes(delivery):
            detail = f"{detail or outcome.status} ({'; '.join(notes)})"
        delivery.outcomes.append((address, outcome))
        provider_id = outcome.provider_id and _for_the_log(outcome.provider_id)
        delivery.attempts.append(
            Attempt(
                self._now(), outcome.status, detail, logged_address(self.table, address), provider_id, self._provider
            )
        )
        if outcome.status not in ("sent", "paused"):  # the provider's reply may quote content, so it is for `explain`
            # One warning serves a run of retries: an inline program shows nothing quieter, and an outage is no flood.
            level = logging.INFO if outcome.status == "retry" and self._is_failing else logging.WARNING
            job = delivery.job
            log.log(level, "message %s on %s: %s", job.public_id, job.channel, outcome.status, extra=_ids(delivery))
        self._is_failing = outcome.status == "retry"

    async def close(self) -> None:
        for threads in self._composing.values():
            threads.close()
        await self.channel.close()

    def _notes(self, delivery: Delivery) -> list[str]:
        notes = [delivery.message.note] if delivery.message and delivery.message.note else []
        if delivery.has_files and not self.channel.sends_attachments:
            notes.append(f"without its attachments, which a {self.table.type} channel cannot carry")
        return notes

    async def _send(self, delivery: Delivery, message: Message, address: Address) -> None:
        try:
            if self.channel.enforces_timeout:
                outcome = await self.channel.send(message, address)
            else:
                async with asyncio.timeout(self.table.timeout):
                    outcome = await self.channel.send(message, address)
        except TimeoutError:
            outcome = Outcome("retry", f"no answer within {self.table.timeout:g} s")
        except (Exception, SystemExit) as error:  # whose text may hold a credential
            log.error("the channel %s raised %s", delivery.job.channel, frames_of(error), extra=_ids(delivery))
            outcome = Outcome("retry", type(error).__name__)
        self.note(delivery, address, outcome if outcome is SENT else _checked(outcome))


def _checked(outcome: Outcome) -> Outcome:
    """A user's channel can return anything, and what is stored must be readable."""
    try:
        return msgspec.convert(msgspec.structs.asdict(outcome), Outcome)
    except (TypeError, msgspec.ValidationError) as error:  # it may well have gone out, so it is not retried
        return Outcome("failed", f"the channel returned no valid Outcome: {error}")


def _for_the_log(text: str) -> str:
    text = _SIGNED_LINK.sub(r"\1***", text[:_DETAIL_LENGTH])  # a reply may quote one, and a read key sees replies
    return storable(text)


def _without_content(detail: str, delivery: Delivery) -> str:
    kind, content = detail.partition(":")[0][:40], delivery.job.items[0].event.content
    said = msgspec.json.encode([content.title, content.body, content.link, content.data]).decode()
    return " ".join("***" if len(word) > 3 and word.strip(".,'\"") in said else word for word in kind.split())


def _ids(delivery: Delivery) -> dict[str, str]:
    return {"message_id": delivery.job.public_id, "channel": delivery.job.channel}
