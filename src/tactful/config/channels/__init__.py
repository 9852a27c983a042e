"""The settings of each type of channel."""

from collections.abc import Mapping

from tactful.config.channels.base import ChannelSettings


def settings_class(table: Mapping[str, object]) -> type[ChannelSettings]:
    return ChannelSettings
