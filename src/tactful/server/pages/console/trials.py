"""Trying things out from the console: previewing a template, and sending a test."""

import hashlib
import re
import secrets
from typing import Any

import msgspec
from starlette.responses import Response

from tactful.content.templates.preview import sample_event
from tactful.engine.console import previews, search
from tactful.engine.console.previews import PreviewQuery
from tactful.model.errors import ComposeError, InvalidInput, NotFound
from tactful.model.message import Message, TemplateVersion
from tactful.model.names import OWNER
from tactful.server.pages.console.visit import ConsoleVisit
from tactful.server.pages.formats import pretty_json

_BLANK_TEST = {"to": OWNER, "topic": "general", "title": "Hello from Tactful"}


def templates(visit: ConsoleVisit) -> Response:
    versions = visit.app.engine.read(previews.version_labels)
    version = message = error = None
    try:
        if versions:
            version = _version(visit)
            message = _preview(visit, version)
    except (InvalidInput, NotFound, ComposeError) as refusal:
        error = str(refusal)
    return visit.page(
        "templates",
        versions=versions,
        chosen=version and f"{version.name}@{version.version}",
        files=version.files if version else {},
        events=_events(visit, version) if version else visit.query.get("events", ""),
        sampled=_digest(_sample(version)) if version else "",
        message=message,
        error=error,
    )


def frame(visit: ConsoleVisit) -> Response:
    return visit.email_frame(_preview(visit, _version(visit)).html)


def _version(visit: ConsoleVisit) -> TemplateVersion:
    return visit.app.engine.read(previews.version_named, visit.query.get("name"))


def _sample(version: TemplateVersion) -> str:
    return pretty_json(sample_event(version))


def _events(visit: ConsoleVisit, version: TemplateVersion) -> str:
    """What was typed. A sample that was left as it was follows the choice of template."""
    typed = visit.query.get("events", "").replace("\r\n", "\n")
    return typed if typed and _digest(typed) != visit.query.get("sampled") else _sample(version)


def _preview(visit: ConsoleVisit, version: TemplateVersion) -> Message:
    events = _json(_events(visit, version), "events")
    query = PreviewQuery.parse(visit.given(*PreviewQuery.model_fields))
    return previews.render(visit.app.engine, version, events if isinstance(events, list) else [events], query)


def compose(visit: ConsoleVisit) -> Response:
    return _send_page(visit, _BLANK_TEST | visit.query)


def send(visit: ConsoleVisit) -> Response:
    form = visit.form
    fields: dict[str, Any] = {
        name: form.get(name, "").strip() or None for name in ("title", "link", "severity", "tenant")
    }
    try:
        typed = re.split(r"\s*[,;]\s*", form.get("to", "").strip(" ,;"))
        receipt = visit.app.notify(
            form.get("topic", "").strip(),
            to=visit.app.engine.read(search.audience_meant, typed),
            body=form.get("body", "").replace("\r\n", "\n") or None,
            data=_json(form.get("data", "").strip() or "null", "data"),
            # Each showing of the form has its own `trial`, so the key repeats only if the same form is sent again.
            key=f"test-{_digest(repr(form))}",
            **fields,
        )
    except InvalidInput as error:
        return _send_page(visit, dict(form), str(error))
    return visit.redirect("console/event", id=receipt.id)


def _send_page(visit: ConsoleVisit, values: dict[str, str], error: str | None = None) -> Response:
    return visit.page("send", 422 if error else 200, values=values, error=error, trial=secrets.token_hex(8))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _json(text: str, field: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidInput(str(error), field) from None
