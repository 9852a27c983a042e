"""The phones and browsers that a recipient gets pushes on."""

from urllib.parse import urlsplit

from tactful.engine.personal.self_service import Device

_KINDS = {"fcm": "Phone app", "apns": "iPhone or iPad app"}
# A subscription says nothing of its browser, but each maker runs its own push service.
_BROWSERS = {
    "googleapis.com": "Chrome, or a browser like it",
    "mozilla.com": "Firefox",
    "apple.com": "Safari",
    "windows.com": "Edge",
}


def name_of(device: Device) -> str:
    if device.type != "webpush":
        return _KINDS.get(device.type, "Device")
    domain = ".".join((urlsplit(device.identity).hostname or "").split(".")[-2:])
    return _BROWSERS.get(domain, "Browser")
