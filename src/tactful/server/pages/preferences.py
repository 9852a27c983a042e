"""The page on which recipients choose what reaches them, and when."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple, TypeVar
from zoneinfo import available_timezones

from starlette.responses import Response

from tactful.config.settings import Settings
from tactful.engine.calls.preferences import with_all_rules
from tactful.engine.personal.choices import Choice, Place, choices_of
from tactful.engine.personal.disclosure import coming_for
from tactful.engine.personal.self_service import save_settings
from tactful.model.calls.people import SetRecipient
from tactful.model.errors import InvalidInput
from tactful.model.names import BUILT_IN_CHANNELS, OWNER
from tactful.model.recipient import Recipient
from tactful.model.times import DAY_NAMES, as_datetime
from tactful.server.pages import devices
from tactful.server.pages.formats import Clock
from tactful.server.pages.visit import Visit
from tactful.server.push import push_offer

T = TypeVar("T")

_CHOICES = {"on": Choice(True), "daily": Choice(True, "daily"), "weekly": Choice(True, "weekly"), "": Choice(False)}
_PAUSES = {"1h": 3600, "8h": 8 * 3600, "1d": 86400, "1w": 7 * 86400, "resume": None}
_FIELD_NAMES = {"digest_at": "Digest time", "digest_day": "Digest day", "timezone": "Time zone"}


class Cell(NamedTuple):
    field: str
    channel: str
    choice: Choice


def show(visit: Visit) -> Response:
    return _page(visit, _recipient(visit))


def save(visit: Visit) -> Response:
    """The form carries each field as it was shown, so a page left open cannot undo a change made elsewhere."""
    recipient, form = _recipient(visit), visit.form
    changed = {
        name: form.get(name, "")  # an unticked box is not sent
        for name, before in _as_shown(form).items()
        if form.get(name, "") != before
    }
    try:
        places = {_field(place): place for place in choices_of(recipient, visit.app.settings.topics)}
        choices = {places[name]: _one_of(_CHOICES, value) for name, value in changed.items() if name in places}
        save_settings(visit.app.engine, _profile(visit, recipient.id, changed), choices)
    except InvalidInput as error:
        label = _FIELD_NAMES.get(error.field or "", "Quiet hours" if error.field == "quiet_hours" else "Your choice")
        return _page(visit, recipient, f"Nothing was saved. {label}: {error.cause}.")
    return visit.redirect(f"preferences/{visit.token}", saved=1)


def topic_name(settings: Settings, pattern: str) -> str:
    labels = settings.topics.labels()
    return labels.get(pattern) or (pattern if pattern != "*" else "Everything else" if labels else "Everything")


def _recipient(visit: Visit) -> Recipient:
    id = visit.subject("preferences")
    return visit.app.engine.read(lambda work: with_all_rules(work, id))


def _as_shown(form: Mapping[str, str]) -> dict[str, str]:
    return {name.removeprefix("was "): value for name, value in form.items() if name.startswith("was ")}


def _one_of(options: Mapping[str, T], value: str) -> T:
    if value not in options:
        raise InvalidInput("is not one of those offered")
    return options[value]


def _profile(visit: Visit, id: str, changed: Mapping[str, str]) -> SetRecipient:
    fields: dict[str, object] = {name: changed[name] or None for name in _FIELD_NAMES if name in changed}
    if "quiet_from" in changed or "quiet_to" in changed:
        ends = [visit.form.get("quiet_from"), visit.form.get("quiet_to")]
        if any(ends) and not all(ends):
            raise InvalidInput("give both a start and an end, or leave both empty", "quiet_hours")
        fields["quiet_hours"] = "{}-{}".format(*ends) if all(ends) else None
    if changed.get("pause"):
        seconds = _one_of(_PAUSES, changed["pause"])
        fields["quiet_until"] = seconds and as_datetime(visit.app.engine.now() + seconds)
    return SetRecipient.parse({"id": id, **fields})


def _page(visit: Visit, recipient: Recipient, error: str | None = None) -> Response:
    settings, now = visit.app.settings, visit.app.engine.now()
    zone, rows = recipient.timezone or settings.timezone, _rows(recipient, settings)
    quiet_from, _, quiet_to = (recipient.quiet_hours or "").partition("-")
    shown = {cell.field: _value(cell) for cells in rows.values() for cell in cells} | {
        "digest_at": recipient.digest_at or settings.digest_at,
        "digest_day": recipient.digest_day or settings.digest_day,
        "timezone": zone,
        "quiet_from": quiet_from,
        "quiet_to": quiet_to,
        "pause": "",
    }
    before = _as_shown(visit.form)  # after an error, what they typed stays
    return visit.page(
        "preferences.html",
        422 if error else 200,
        error=error,
        recipient=recipient,
        rows=[(topic_name(settings, pattern), cells) for pattern, cells in rows.items()],
        was=shown | before,
        values=shown | {name: visit.form.get(name, "") for name in before},
        built_in=BUILT_IN_CHANNELS,
        days=DAY_NAMES,
        zones=sorted({zone, *_zones()}),
        clock=Clock(zone, now),
        paused_until=recipient.quiet_until if (recipient.quiet_until or 0) > now else None,
        waiting=visit.app.engine.read(coming_for, recipient),
        devices=devices.of(recipient, settings),
        push=push_offer(visit.app, recipient.id),
    )


def _rows(recipient: Recipient, settings: Settings) -> dict[str, list[Cell]]:
    choices = choices_of(recipient, settings.topics)
    channels = [*(name for name in settings.channels if _can_reach(recipient, name, settings)), *BUILT_IN_CHANNELS]
    rows = {}
    for pattern in [*(each for each in settings.topics.labels() if each != "*"), "*"]:
        places = [place for channel in channels if (place := Place(pattern, channel)) in choices]
        if places:
            rows[pattern] = [Cell(_field(place), place.channel, choices[place]) for place in places]
    return rows


def _can_reach(recipient: Recipient, channel: str, settings: Settings) -> bool:
    """An email may go to an address that its event gave, and a browser can be added on this page."""
    table = settings.channels[channel]
    is_owners = recipient.id == OWNER and settings.owner_addresses.get(channel)
    has_address = recipient.addresses.get(channel) or is_owners or table.shared_address() is not None
    return bool(has_address) or table.style == "email" or table.type == "webpush"


def _field(place: Place) -> str:
    return f"{place.pattern} via {place.channel}"


def _value(cell: Cell) -> str:
    if not cell.choice.enabled:
        return ""
    return "on" if cell.choice.digest == "off" or cell.channel in BUILT_IN_CHANNELS else cell.choice.digest


@cache
def _zones() -> set[str]:
    """Those named after a place, without the aliases and offsets."""
    regions = "Africa", "America", "Antarctica", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific", "UTC"
    return {zone for zone in available_timezones() if zone.startswith(regions)}
