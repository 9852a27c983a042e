"""A template's message for sample events, without storing or sending anything."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import ConfigDict, Field

from tactful.config.settings import Settings
from tactful.config.topics import Topics, TopicTable
from tactful.content.compose import Composer
from tactful.content.links import completed
from tactful.model.errors import InvalidInput, NotFound
from tactful.model.input import InputModel, shown, suggestion
from tactful.model.message import Draft, Item, Message, TemplateVersion
from tactful.model.names import Name
from tactful.model.recipient import Recipient
from tactful.model.words import Severity


class Sample(InputModel):
    """The fields of an event that a template sees. Others, such as `to`, may be there too."""

    model_config = ConfigDict(extra="ignore")

    topic: Name | None = None
    key: Name | None = None
    thread: Name | None = None
    title: str | None = None
    body: str | None = None
    link: str | None = None
    severity: Severity = "info"
    actor: Name | None = None
    data: dict[str, Any] = Field(default_factory=dict)


def preview(
    settings: Settings,
    version: TemplateVersion,
    events: Sequence[Mapping[str, object]] = (),
    *,
    channel: str | None = None,
    recipient: Recipient | None = None,
    digest: Literal["daily", "weekly"] | None = None,
) -> Message:
    """Several events make a batch. The channel defaults to the first that one of the files suits.

    Nothing falls back: a template that fails raises `ComposeError`, and one with no suitable file `NotFound`.
    """
    if channel is not None and channel not in settings.channels:
        cause = f"no channel is named {shown(channel)}{suggestion(channel, settings.channels)}"
        raise InvalidInput(cause, "channel")
    now = datetime.now(UTC)
    samples = [Sample.parse(event) for event in events or [{}]]
    items = [_item(settings, version.name, number, sample, now) for number, sample in enumerate(samples, 1)]
    composer = Composer(_using(settings, version.name), [version])
    for each in [channel] if channel else [*settings.channels, "default"]:
        draft = Draft(
            id="preview",
            channel=each,
            recipient=recipient or Recipient("ada", name="Ada"),
            items=items,
            time=now,
            digest=digest,
            has_own_text=False,
            sender=getattr(settings.channels.get(each), "sender", None),
        )
        if (message := composer.compose(draft)).template:
            return message
    kind = "a digest" if digest else "a batch" if len(items) > 1 else "one item"
    raise NotFound(f"template {version.name} has no file for {kind} on {channel or 'any configured channel'}")


def _item(settings: Settings, name: str, number: int, sample: Sample, now: datetime) -> Item:
    topic = sample.topic or _topic_using(settings, name)
    link = completed(sample.link, settings.app_url)
    fields: dict[str, Any] = dict(sample) | {"topic": topic, "title": sample.title or topic, "link": link}
    return Item(id=str(number), created_at=now, **fields)


def _topic_using(settings: Settings, name: str) -> str:
    """A topic that names the template has the `params` that it expects."""
    for pattern, table in settings.topics.tables.items():
        if any((each.template or "").partition("@")[0] == name for each in (table, *table.via.values())):
            return pattern.replace("*", "sample")
    return name


def _using(settings: Settings, name: str) -> Settings:
    """The settings with every topic sent to this template, whatever they name or pin."""
    named = {"template": name}
    tables = {
        pattern: table.model_copy(
            update=named | {"via": {channel: via.model_copy(update=named) for channel, via in table.via.items()}}
        )
        for pattern, table in {"*": TopicTable(), **settings.topics.tables}.items()
    }
    return replace(settings, topics=Topics(tables, list(settings.channels)))
