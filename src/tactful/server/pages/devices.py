"""The phones and browsers that a recipient gets pushes on."""

import hashlib
from typing import NamedTuple
from urllib.parse import urlsplit

from starlette.responses import Response

from tactful.config.settings import Settings
from tactful.model.errors import InvalidInput
from tactful.model.recipient import Address, Recipient
from tactful.server.pages.visit import Visit
from tactful.server.push import push_offer
from tactful.store.tables import recipients

_KINDS = {"fcm": "Phone app", "apns": "iPhone or iPad app"}
# A subscription says nothing of its browser, but each maker runs its own push service.
_BROWSERS = {
    "googleapis.com": "Chrome, or a browser like it",
    "mozilla.com": "Firefox",
    "apple.com": "Safari",
    "windows.com": "Edge",
}


class Device(NamedTuple):
    id: str  # a digest, because the address itself is a credential
    name: str
    is_gone: bool
    channel: str
    address: Address


def of(recipient: Recipient, settings: Settings) -> list[Device]:
    found = []
    for channel, table in settings.channels.items():
        for address in recipient.addresses.get(channel, ()) if table.style == "push" else ():
            identity = table.identify(address)
            id, is_gone = hashlib.sha256(identity.encode()).hexdigest(), identity in recipient.gone.get(channel, ())
            found.append(Device(id, _name(table.type, identity), is_gone, channel, address))
    return found


def _name(type: str, identity: str) -> str:
    if type != "webpush":
        return _KINDS.get(type, "Device")
    domain = ".".join((urlsplit(identity).hostname or "").split(".")[-2:])
    return _BROWSERS.get(domain, "Browser")


def change(visit: Visit) -> Response:
    """Adds a browser or removes a device. A link can set no other kind of address."""
    app, id = visit.app, visit.subject("preferences")
    if "remove" in visit.form:
        recipient = app.engine.read(lambda work: recipients.load(work.tx, [id])[id])
        for device in of(recipient, app.settings):
            if device.id == visit.form["remove"]:
                app.remove_address(id, device.channel, device.address)
    elif push := push_offer(app, id):
        app.add_address(id, push.channel, visit.form.get("subscription"))
    else:
        raise InvalidInput("notifications in the browser are not offered here")
    return visit.redirect(f"preferences/{visit.token}", saved=1)
