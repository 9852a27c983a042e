"""From plain tables, as TOML gives them, to `Settings`."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tactful.config.channels import TYPES, settings_class
from tactful.config.channels.base import ChannelSettings
from tactful.config.settings import AmqpSettings, Settings, TopLevel
from tactful.config.topics import Topics, TopicTable, ViaTable
from tactful.model.errors import InvalidInput
from tactful.model.input import shown, suggestion
from tactful.model.names import BUILT_IN_CHANNELS, check_pattern, parse_name
from tactful.model.recipient import Address


def build_settings(tables: Mapping[str, object], folder: Path) -> Settings:
    """Raises `InvalidInput`, whose field is the key at fault."""
    top = TopLevel.parse(tables)
    channels = {name: _channel(name, table, folder) for name, table in top.channels.items()}
    names = [*BUILT_IN_CHANNELS, *channels]
    topics = Topics({pattern: _topic(pattern, table, names) for pattern, table in top.topics.items()}, names)
    _check_mandatory(topics)
    with _inside("amqp"):
        amqp = None if top.amqp is None else AmqpSettings.parse(top.amqp)
    with _inside("database"):
        database = database_url(top.database, folder)
    return Settings(
        database=database,
        server_url=top.server_url and top.server_url.rstrip("/"),
        app_url=top.app_url,
        timezone=top.timezone,
        locale=top.locale,
        digest_at=top.digest_at,
        digest_day=top.digest_day,
        lease=top.lease,
        folder=folder,
        templates=folder / top.templates,
        locales=folder / top.locales,
        channels=channels,
        owner_addresses={name: _own(name, each) for name, each in channels.items() if each.to is not None},
        topics=topics,
        amqp=amqp,
    )


def database_url(text: str, folder: Path) -> str:
    scheme, separator, rest = text.strip().partition("://")
    kind = scheme.lower().partition("+")[0]  # SQLAlchemy's "+driver" means nothing here
    if separator and kind in ("postgres", "postgresql"):
        return f"postgresql://{rest}"
    path = rest.removeprefix("/") if separator else scheme
    # Without a scheme, "=" or "@" betrays a mistyped PostgreSQL address, which must not become a file.
    is_file = kind == "sqlite" if separator else not re.search("[=@]|^(sqlite|postgres(ql)?):", path)
    if not is_file or not path.isprintable():
        raise ValueError('should be "sqlite:///FILE" or "postgresql://USER@HOST/NAME"')
    if path in ("", ":memory:"):
        raise ValueError("needs a file, since nothing in memory is durable; for tests, see tactful.testing")
    return f"sqlite:///{(folder / Path(path).expanduser()).absolute()}"


@contextmanager
def _inside(key: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise error.within(key) from None
    except ValueError as error:
        raise InvalidInput(str(error), key) from None


def _channel(name: str, table: dict[str, object], folder: Path) -> ChannelSettings:
    with _inside(f"channels.{name}"):
        if name in BUILT_IN_CHANNELS or name == "default":
            raise ValueError("this name is built in; choose another")
        if not re.fullmatch(r"[\w-]{1,64}", name):
            raise ValueError("a channel's name has up to 64 letters, digits, '-' and '_'")
        if (kind := str(table.get("type")).strip().lower()) in TYPES:
            table = table | {"type": kind}
        return settings_class(table).from_table(table, folder)


def _own(name: str, channel: ChannelSettings) -> list[Address]:
    with _inside(f"channels.{name}.to"):
        return channel.own_addresses()


def _topic(pattern: str, table: dict[str, object], channels: list[str]) -> TopicTable:
    with _inside(f'topics."{pattern}"'):
        if check_pattern(parse_name(pattern)) != pattern.strip():
            raise ValueError("has a space before or after the name, so no topic would match it")
        for key, value in table.items():
            if isinstance(value, dict) and key not in TopicTable.model_fields and "via" not in key:
                raise ValueError(f'a name with dots needs quotes: [topics."{pattern}.{key}"]')
        if isinstance(via := table.get("via"), dict):
            for channel, keys in via.items():
                with _inside(f"via.{channel}"):
                    ViaTable.parse(keys)
        topic = TopicTable.parse(table)
        for key, named in ("channels", topic.channels or []), ("via", topic.via):
            for channel in named:
                if channel not in channels:
                    raise InvalidInput(f"no channel is named {shown(channel)}{suggestion(channel, channels)}", key)
        return topic


def _check_mandatory(topics: Topics) -> None:
    for pattern, table in topics.tables.items():
        listed_in = topics.get(pattern).sources.get("channels")
        if table.mandatory and (listed_in is None or (listed_in == 'topics."*"' and pattern != "*")):
            cause = "a mandatory topic must list its channels, since nobody can turn them off"
            raise InvalidInput(cause, f'topics."{pattern}".channels')
