"""A template's message for sample events, without storing or sending anything."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from pydantic import ConfigDict, Field

from tactful.config.settings import Settings
from tactful.config.topics import Topics, TopicTable
from tactful.content.compose import Composer
from tactful.content.links import app_url_of, completed
from tactful.content.templates.files import DEFAULT, INBOX, file_names
from tactful.content.templates.sample_data import sample_data
from tactful.model.errors import InvalidInput, NotFound
from tactful.model.input import InputModel, shown, suggestion
from tactful.model.item import Action, Item
from tactful.model.message import Draft, Message, TemplateVersion
from tactful.model.names import Name
from tactful.model.recipient import Recipient
from tactful.model.tenant import Tenant
from tactful.model.words import DigestCadence, Severity


class SampleAction(InputModel):
    """A button of a sample event."""

    label: str
    link: str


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
    tenant: Name | None = None
    actions: list[SampleAction] | None = None
    actor_name: str | None = None
    actor_avatar_url: str | None = None
    ack_url: str | None = None


def sample_event(version: TemplateVersion) -> dict[str, Any]:
    """An event with made-up values for all that the template reads, for a person to start from."""
    return {"title": "A sample title", "body": "A sample body.", "actor": "Bob", "data": sample_data(version.files)}


def preview(
    settings: Settings,
    version: TemplateVersion,
    events: Sequence[Mapping[str, object]] = (),
    *,
    channel: str | None = None,
    recipient: Recipient | None = None,
    digest: DigestCadence | None = None,
    tenant: Tenant | None = None,
) -> Message:
    """Renders the version that it is given, whichever one the topics pin.

    Several events make a batch, and one with no `data` gets made-up data. The channel defaults to the first that one
    of the files suits. Nothing falls back: a template that fails raises `ComposeError`, and one with no suitable file
    `NotFound`.
    """
    if channel is not None and channel not in (known := [*settings.channels, INBOX]):
        raise InvalidInput(f"no channel is named {shown(channel)}{suggestion(channel, known)}", "channel")
    now = datetime.now(UTC)
    samples = [Sample.parse(event) for event in events or [{}]]
    if tenant is None and samples[0].tenant:
        tenant = Tenant(samples[0].tenant)
    made_up = {} if all(sample.data for sample in samples) else sample_data(version.files)
    topic, app_url = _topic_using(settings, version.name), app_url_of(tenant, settings)
    items = [_item(str(number), each, topic, made_up, app_url, now) for number, each in enumerate(samples, 1)]
    composer = Composer(_using(settings, version.name), [version])
    for each in [channel] if channel else _channels_to_try(settings, version):
        draft = Draft(
            id="preview",
            channel=each,
            recipient=recipient or Recipient("ada", name="Ada"),
            items=items,
            time=now,
            tenant=tenant,
            digest=digest,
            has_own_text=False,
            sender=(tenant and tenant.sender) or getattr(settings.channels.get(each), "sender", None),
        )
        if (message := composer.compose(draft)).template:
            message.note = "an event with no `data` was given made-up data" if made_up else None
            return message
    kind = "a digest" if digest else "a batch" if len(items) > 1 else "one item"
    raise NotFound(f"template {version.name} has no file for {kind} on {channel or 'any configured channel'}")


def _channels_to_try(settings: Settings, version: TemplateVersion) -> list[str]:
    """Markup suits any channel as text, but its author wants to see the email."""
    names = list(settings.channels)
    if any(file.is_markup and file.channel == DEFAULT for file in file_names(version.files)):
        names.sort(key=lambda name: settings.channels[name].style != "email")
    return [*names, DEFAULT, INBOX]


def _item(id: str, sample: Sample, topic: str, data: dict[str, Any], app_url: str | None, now: datetime) -> Item:
    topic = sample.topic or topic
    fields: dict[str, Any] = dict(sample) | {
        "topic": topic,
        "title": sample.title or topic,
        "link": completed(sample.link, app_url),
        "data": sample.data or data,
        "actions": [Action(each.label, completed(each.link, app_url) or "") for each in sample.actions or ()],
    }
    return Item(id=id, created_at=now, **fields)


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
