"""Asking each channel's provider, all at once and each under a deadline."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from tactful.channels import Channel
from tactful.content.compose import Composer
from tactful.engine.core import Engine
from tactful.engine.doctor.finding import Finding, fault
from tactful.engine.registry import Registry
from tactful.engine.workers.factory import channel_named
from tactful.model.errors import TactfulError
from tactful.model.event import Event
from tactful.model.ids import new_id
from tactful.model.message import Draft, Item
from tactful.model.times import as_datetime
from tactful.rules.addresses import addresses_of
from tactful.store.tables import profiles

_TOPIC = "tactful.test"
_TITLE, _BODY = "Test from Tactful", "This channel works."

Trial = Callable[[str, Channel[Any]], Awaitable[list[Finding]]]


def check_all(engine: Engine, registry: Registry) -> list[Finding]:
    async def check(name: str, channel: Channel[Any]) -> list[Finding]:
        if problem := await channel.check():
            return [Finding(f"channel {name}", "fault", problem, _remedy(engine, name))]
        return [Finding(f"channel {name}", "ok", f"{channel.settings.type}; no fault shows without sending")]

    return _try_each(engine, registry, "channel", check)


def send_tests(engine: Engine, registry: Registry, id: str) -> list[Finding]:
    """Straight to each of their addresses: no rule holds a test back, and none is stored or retried."""
    recipient = engine.read(lambda work: profiles.load(work.tx, [id])[id])
    composer, now = Composer(engine.settings), as_datetime(engine.now())
    event = Event(0, now.timestamp(), now.timestamp(), _TOPIC)
    item = Item("test", _TOPIC, None, None, _TITLE, _BODY, None, "info", None, {}, now)
    addresses = {name: addresses_of(recipient, name, event, engine.settings) for name in engine.settings.channels}
    if not any(addresses.values()):
        remedy = "give them one with `tactful import` or `set_recipient`; a channel's `to` is that of owner"
        return [Finding("test", "fault", f"nothing was sent: {id} has no address on any channel", remedy)]

    async def send(name: str, channel: Channel[Any]) -> list[Finding]:
        draft = Draft(id=new_id("msg"), channel=name, recipient=recipient, items=[item], time=now)
        message, part, findings = channel.fit(composer.compose(draft)), f"test on {name}", []
        for address in addresses[name]:
            outcome, shown = await channel.send(message, address), channel.settings.describe(address)
            if outcome.status == "sent":
                findings.append(Finding(part, "ok", f"sent to {shown}"))
            else:
                findings.append(Finding(part, "fault", f"not sent to {shown}: {outcome.detail}", _remedy(engine, name)))
        return findings or [Finding(part, "warning", f"nothing was sent: {id} has no address here")]

    return _try_each(engine, registry, "test on", send)


def _try_each(engine: Engine, registry: Registry, label: str, trial: Trial) -> list[Finding]:
    async def one(name: str) -> list[Finding]:
        seconds = engine.settings.channels[name].timeout
        try:
            channel = channel_named(engine, registry, name)
            try:
                return await asyncio.wait_for(trial(name, channel), seconds)
            finally:
                await channel.close()
        except TactfulError as error:
            return [fault(f"{label} {name}", error, _remedy(engine, name))]
        except TimeoutError:
            problem = f"no answer within {seconds:g} s"
        except Exception as error:  # whose text may hold a credential
            problem = f"raised {type(error).__name__}"
        return [Finding(f"{label} {name}", "fault", problem, _remedy(engine, name))]

    async def all_at_once() -> list[list[Finding]]:
        return await asyncio.gather(*map(one, engine.settings.channels))

    return [finding for findings in asyncio.run(all_at_once()) for finding in findings]


def _remedy(engine: Engine, name: str) -> str:
    where = f"[channels.{name}] in {engine.settings.file.name}" if engine.settings.file else f"the {name} variables"
    return f"check {where}, and that the provider can be reached from here"
