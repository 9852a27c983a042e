"""The ways out: one module per transport, loaded when a channel of its type is opened."""

from pkgutil import resolve_name
from typing import Any, cast

from tactful.channels.base import Channel, ChannelContext
from tactful.config.channels import TYPES
from tactful.config.channels.base import ChannelSettings

__all__ = ["Channel", "ChannelContext", "open_channel"]


def open_channel(settings: ChannelSettings, context: ChannelContext) -> Channel[Any]:
    """Does no network I/O. Raises `ConfigError` if an extra, or a user's own channel, is missing."""
    if settings.type == "custom" or settings.type not in TYPES:
        from tactful.channels.custom import open_installed

        return open_installed(settings, context)
    transport = resolve_name(f"{__name__}.{settings.type}:{TYPES[settings.type][1]}Channel")
    return cast(Channel[Any], transport(settings, context))
