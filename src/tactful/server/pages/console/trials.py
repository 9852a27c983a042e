"""Trying things out from the console: previewing a template, and sending a test."""

import re
from typing import Any

import msgspec
from starlette.responses import HTMLResponse, Response

from tactful.content.templates.preview import preview
from tactful.engine.templates import newest
from tactful.model.errors import ComposeError, InvalidInput, NotFound
from tactful.model.input import shown
from tactful.model.message import Message, TemplateVersion
from tactful.model.names import OWNER
from tactful.model.recipient import Recipient
from tactful.model.words import parse_locale
from tactful.server.pages.visit import Visit

_SAMPLE = '{\n  "title": "A sample title",\n  "body": "A sample body.",\n  "data": {}\n}'
_BLANK_TEST = {"to": OWNER, "topic": "general", "title": "Hello from Tactful"}
# An email is all inline styles, which no page of ours allows. So it gets a frame with no script and no origin.
_FRAME_POLICY = (
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src https: data:; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
)


def templates(visit: Visit) -> Response:
    versions = visit.app.engine.read(newest)
    name = visit.query.get("name", min(versions, default=""))
    message = error = None
    try:
        message = _preview(visit, versions, name) if versions else None
    except (InvalidInput, NotFound, ComposeError) as refusal:
        error = str(refusal)
    events = visit.query.get("events", _SAMPLE)
    return visit.page(
        "console/templates.html", versions=versions, name=name, events=events, message=message, error=error
    )


def frame(visit: Visit) -> Response:
    message = _preview(visit, visit.app.engine.read(newest), visit.query.get("name", ""))
    return HTMLResponse(message.html or "", headers={"Content-Security-Policy": _FRAME_POLICY})


def _preview(visit: Visit, versions: dict[str, TemplateVersion], name: str) -> Message:
    if name not in versions:
        raise NotFound(f"no template is named {shown(name)}")
    query, events = visit.query, _json(visit.query.get("events", _SAMPLE), "events")
    try:
        locale = parse_locale(query["locale"]) if "locale" in query else None
    except ValueError as error:
        raise InvalidInput(str(error), "locale") from None
    return preview(
        visit.app.settings,
        versions[name],
        events if isinstance(events, list) else [events],
        channel=query.get("channel"),
        recipient=Recipient("ada", name="Ada", locale=locale),
        digest="daily" if "digest" in query else None,
    )


def compose(visit: Visit) -> Response:
    return visit.page("console/send.html", values=_BLANK_TEST | visit.query, error=None)


def send(visit: Visit) -> Response:
    form = visit.form
    fields: dict[str, Any] = {name: form.get(name) or None for name in ("title", "link", "severity")}
    try:
        receipt = visit.app.notify(
            form.get("topic", "").strip(),
            to=re.split(r"\s*,\s*", form.get("to", "").strip(" ,")),
            body=form.get("body", "").replace("\r\n", "\n") or None,
            data=_json(form.get("data", "").strip() or "null", "data"),
            **fields,
        )
    except InvalidInput as error:
        return visit.page("console/send.html", 422, values=form, error=str(error))
    return visit.redirect("console/event", id=receipt.id)


def _json(text: str, field: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidInput(str(error), field) from None
