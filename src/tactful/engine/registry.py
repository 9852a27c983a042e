"""The application's own channels and tasks."""

from dataclasses import dataclass, field

from tactful.channels.base import ChannelContext
from tactful.engine.calls.tasks import TaskKind
from tactful.engine.core import Engine


@dataclass(slots=True)
class Registry:
    """By name, the code that the application has registered."""

    channels: dict[str, object] = field(default_factory=dict)
    tasks: dict[str, TaskKind] = field(default_factory=dict)


def channel_context(engine: Engine, channel: str) -> ChannelContext:
    return ChannelContext(channel, engine.settings.app_url, engine.settings.server_url, engine.kept_secret)
