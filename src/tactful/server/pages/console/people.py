"""The console's pages about recipients."""

from starlette.responses import Response

from tactful.engine.tokens import Tokens
from tactful.model.calls.queries import About
from tactful.model.errors import NotFound
from tactful.model.input import shown
from tactful.server.pages.console.records import leaf
from tactful.server.pages.visit import Visit
from tactful.store.reports import browsing

_RECENT = 10
_BORROWED_LINK_LIFE = 3600.0


def everyone(visit: Visit) -> Response:
    found, cursor = leaf(visit, browsing.recipients_after)
    return visit.page("console/recipients.html", recipients=found, cursor=cursor)


def one(visit: Visit) -> Response:
    app, id = visit.app, visit.query.get("id", "")
    profile, waiting = app.get_recipient(id), app.waiting(id)
    inbox, messages = app.inbox(id, include_hidden=True, limit=_RECENT), app.messages(recipient=id, limit=_RECENT)
    if not (profile or waiting or inbox.items or messages.items):
        raise NotFound(f"nothing is stored about a recipient with the id {shown(id)}")
    addresses = [
        (channel, table.describe(address), is_gone)
        for is_gone, by_channel in (enumerate([profile.addresses, profile.disabled_addresses]) if profile else ())
        for channel, table in app.settings.channels.items()
        for address in by_channel.get(channel, ())
    ]
    return visit.page(
        "console/recipient.html",
        id=id,
        profile=profile,
        addresses=addresses,
        rules=app.get_preferences(id),
        waiting=waiting,
        inbox=inbox,
        messages=messages,
    )


def open_preferences(visit: Visit) -> Response:
    id = About.parse({"id": visit.form.get("id")}).id
    return visit.redirect(f"preferences/{Tokens(visit.app.engine).sign('preferences', id, _BORROWED_LINK_LIFE)}")
