"""Every call through every interface, on small and large inputs of odd shapes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from statistics import median
from typing import Any

from benchmarks.options import Options
from benchmarks.results import Timing
from benchmarks.support.installation import Installation, installed, timed
from benchmarks.support.interfaces import Fields, open_interfaces
from benchmarks.support.processes import Failed
from benchmarks.support.receiver import Receiver
from benchmarks.support.setup import DIGESTED, channel_table, perform
from benchmarks.workload import TOPIC, chunks, event, mailbox, person, subscription

WHO = person(0)
TEXT = "ご注文の商品を発送しました。تم شحن طلبك اليوم 👨‍👩‍👧‍👦 आपका ऑर्डर भेज दिया गया है। "


@dataclass(frozen=True)
class InputSizes:
    """How much one person has, in each respect."""

    characters: int = 100
    rules: int = 10
    topics: int = 10  # each is configured, and has an item waiting
    waiting: int = 10  # items in one recipient's inbox and digest
    devices: int = 1


def large_inputs(options: Options) -> Iterator[Timing]:
    """One ordinary person is the small input for all the shapes."""
    small = InputSizes()
    large = {
        "characters": 50_000,
        "rules": 2_000,
        "topics": options.scaled(2_000, least=20),
        "waiting": options.scaled(10_000, least=20),
        "devices": 99,
    }
    for store in options.stores:
        ordinary = _measure(store, small, options.runs)
        for name, size in large.items():
            odd = _measure(store, replace(small, **{name: size}), options.runs)
            for (call, interface), seconds in odd.items():
                yield Timing(
                    name, call, interface, store, {getattr(small, name): ordinary[call, interface], size: seconds}
                )
            slowest = max(odd, key=odd.__getitem__)
            print(f"  {size:,} {name} on {store}: slowest is {' by '.join(slowest)}, {odd[slowest]:.3f} s", flush=True)


def _measure(store: str, shape: InputSizes, runs: int) -> dict[tuple[str, str], float]:
    seconds = defaultdict(list)
    with installed(store, tables=partial(_tables, shape)) as site:
        event_id = _set_up(site, shape)
        with open_interfaces(site) as interfaces:
            for turn, (name, interface) in enumerate(list(interfaces.items()) * runs):
                for call, fields in _script(site, shape, event_id, turn):
                    if (taken := interface(call, fields)) is not None:
                        seconds[call, name].append(taken)
                    elif call == "send_due":
                        site.app.send_due()
        if failed := site.app.messages(state="failed").items:
            raise Failed(f"a message on {failed[0].channel} failed: {failed[0].attempts[-1].detail}")
        site.receiver.wait(range(1))
        seconds["delete_recipient", "Python"].append(timed(site.app.delete_recipient, WHO))
    return {key: median(each) for key, each in seconds.items()}


def _tables(shape: InputSizes, receiver: Receiver) -> dict[str, Any]:
    ports = {"webhook": receiver.http_port, "push": receiver.http_port, "email": receiver.smtp_port}
    topics = {f"area{n}.*": {"label": f"Area {n}", "digest": "weekly"} for n in range(shape.topics)}
    channels = {name: channel_table(name, port) for name, port in ports.items()}
    return {"channels": channels, "topics": {"*": {"batch": 0}, **topics}}


def _device(site: Installation, name: object) -> Fields:
    return subscription(f"http://127.0.0.1:{site.receiver.http_port}/{name}", WHO)


def _event(shape: InputSizes) -> Fields:
    return event(0) | {"body": (TEXT * (shape.characters // len(TEXT) + 1))[: shape.characters]}


def _set_up(site: Installation, shape: InputSizes) -> str:
    """Returns the id of an event that waits."""
    devices = [_device(site, number) for number in range(shape.devices)]
    site.app.set_recipient(WHO, addresses={"email": mailbox(WHO), "push": devices})
    rules = ({"id": WHO, "thread": f"thread-{number}", "enabled": False} for number in range(shape.rules))
    perform(site.app, "set_preference", rules)
    topics = [DIGESTED] * shape.waiting + [f"area{number}.news" for number in range(shape.topics)]
    for some in chunks(topics):
        receipts = site.app.notify_many([_event(shape) | {"topic": topic} for topic in some])
    site.app.send_due()
    return receipts[-1].id


def _script(site: Installation, shape: InputSizes, event_id: str, turn: int) -> list[tuple[str, Fields]]:
    """Each turn changes something with every call, and leaves the shape as it was."""
    who, is_odd, one = {"id": WHO}, bool(turn % 2), _event(shape)
    device = who | {"channel": "push", "address": _device(site, "spare")}
    item = {"position": turn, "title": one["title"], "body": one["body"]}
    return [
        ("notify", one),
        ("notify_many", {"events": [one, one | {"topic": DIGESTED, "key": str(turn)}]}),
        ("notify_new", {"feed": TOPIC, "to": WHO, "items": [item]}),
        ("flush", {"to": WHO}),
        ("send_due", {}),
        ("explain", {"event_id": event_id}),
        ("inbox", who),
        ("waiting", who),
        ("messages", {"recipient": WHO}),
        ("cancel", {"topic": DIGESTED, "key": str(turn)}),
        ("mark", who | {"state": "read", "topic": TOPIC}),
        ("set_presence", who | {"status": "away" if is_odd else "online"}),
        ("set_preference", who | {"topic": "other.*", "enabled": is_odd}),
        ("get_preferences", who),
        ("set_recipient", who | {"digest_at": "00:01" if is_odd else "00:00"}),
        ("get_recipient", who),
        ("add_address", device),
        ("remove_address", device),
        ("set_group", {"name": "staff", "remove" if is_odd else "add": [WHO]}),
        ("token", who),
        ("retry", {"channel": "email"}),
        ("submit", {"kind": "export", "data": {"text": one["body"]}}),
    ]
