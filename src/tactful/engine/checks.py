"""The checks on a call that need the configuration, or its content as JSON."""

from collections.abc import Mapping

import msgspec

from tactful.config.channels.base import ChannelSettings
from tactful.config.settings import Settings
from tactful.model import limits
from tactful.model.errors import InvalidInput
from tactful.model.names import BUILT_IN_CHANNELS
from tactful.model.recipient import Address
from tactful.model.shape import shown, suggestion


def outbound_channel(settings: Settings, name: str, field: str) -> ChannelSettings:
    if name in BUILT_IN_CHANNELS:
        raise InvalidInput(f"{name} is built in and takes no address", field)
    check_channel(settings, name, field)
    return settings.channels[name]


def check_channel(settings: Settings, name: str, field: str) -> None:
    if name not in settings.channels and name not in BUILT_IN_CHANNELS:
        known = [*settings.channels, *BUILT_IN_CHANNELS]
        hint = suggestion(name, known) or f"; there are {', '.join(known)}"
        raise InvalidInput(f"no channel is named {shown(name)}{hint}", field)


def checked_address(channel: ChannelSettings, address: object, field: str) -> Address:
    try:
        parsed = channel.parse_address(address)
    except ValueError as error:
        raise InvalidInput(str(error), field) from None
    if len(as_json(parsed, field)) > limits.ADDRESS_BYTES:
        raise InvalidInput(f"is longer than {limits.ADDRESS_BYTES:,} bytes", field)
    return parsed


def checked_addresses(settings: Settings, given: Mapping[str, object]) -> dict[str, list[Address]]:
    """By channel: one address, a list of them, or `None` for none."""
    checked = {}
    for name, value in given.items():
        field = f"addresses.{name}"
        channel = outbound_channel(settings, name, field)
        listed = value if isinstance(value, list | tuple) else [] if value is None else [value]
        if len(listed) > limits.ADDRESSES_PER_CHANNEL:
            raise InvalidInput(f"has more than {limits.ADDRESSES_PER_CHANNEL} addresses", field)
        parsed = (checked_address(channel, address, field) for address in listed)
        checked[name] = list({channel.identify(address): address for address in parsed}.values())
    return checked


def as_json(value: object, field: str) -> bytes:
    """`value` as it is stored, if it is within the limits on content."""
    too_deep = f"is nested more than {limits.NESTING} levels deep"
    try:
        document = msgspec.json.encode(value)
    except RecursionError:
        raise InvalidInput(too_deep, field) from None
    except UnicodeError:
        raise InvalidInput("has a broken character (half of a surrogate pair)", field) from None
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"cannot be stored as JSON: {error}", field) from None
    if len(document) > limits.CONTENT_BYTES:
        raise InvalidInput(f"makes the content larger than {limits.CONTENT_BYTES // 1024} KiB", field)
    try:
        msgspec.json.decode(document)  # what no worker could read back must not be accepted
    except RecursionError:
        raise InvalidInput(too_deep, field) from None
    except msgspec.DecodeError as error:
        raise InvalidInput(f"cannot be stored as JSON: {error}", field) from None
    if document.count(b"{") + document.count(b"[") > limits.NESTING:
        level = [value]
        for _ in range(limits.NESTING):
            level = [inner for each in level for inner in _inside(each)]
        if any(isinstance(each, dict | list | tuple) for each in level):
            raise InvalidInput(too_deep, field)
    return document


def _inside(value: object) -> list[object]:
    if isinstance(value, msgspec.Struct):  # an event's own fields are not a level of its data
        return [inner for field in msgspec.structs.astuple(value) for inner in _inside(field)]
    if isinstance(value, dict):
        return list(value.values())
    return list(value) if isinstance(value, list | tuple) else []
