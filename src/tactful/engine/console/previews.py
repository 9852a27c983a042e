"""Choosing a stored version of a template, and rendering it for sample events."""

from collections.abc import Mapping, Sequence

from tactful.content.templates.preview import preview
from tactful.engine import templates
from tactful.engine.core import Engine, UnitOfWork
from tactful.model.input import InputModel
from tactful.model.message import Message, TemplateVersion
from tactful.model.names import Name
from tactful.model.recipient import Recipient
from tactful.model.words import Locale
from tactful.store.tables import tenants


class PreviewQuery(InputModel):
    """For whom, and in what kind of message, a template is to be shown."""

    channel: Name | None = None
    locale: Locale | None = None
    tenant: Name | None = None
    digest: bool = False


def version_labels(work: UnitOfWork) -> dict[str, dict[str, str]]:
    """Returns each template's versions as "name@3" with a label, the newest first."""
    tables = work.settings.topics.tables.values()
    pinned = {each.template for table in tables for each in (table, *table.via.values())}
    return {
        name: {
            reference: reference + (" (pinned)" if reference in pinned else "")
            for reference in (f"{name}@{each.version}" for each in reversed(versions))
        }
        for name, versions in sorted(templates.history(work).items())
    }


def version_named(work: UnitOfWork, reference: str | None) -> TemplateVersion:
    """Takes "name@3", or a name for its newest version. With none, it takes the first template."""
    name, _, number = (reference or min(templates.newest(work), default="")).partition("@")
    return templates.find(work, name, int(number[:9]) if number.isdecimal() else None)


def render(
    engine: Engine, version: TemplateVersion, events: Sequence[Mapping[str, object]], query: PreviewQuery
) -> Message:
    id = query.tenant
    return preview(
        engine.settings,
        version,
        events,
        channel=query.channel,
        recipient=Recipient("ada", name="Ada", locale=query.locale),
        digest="daily" if query.digest else None,
        tenant=engine.read(lambda work: tenants.load(work.tx, [id])[id]) if id else None,
    )
