"""The page on which recipients choose what reaches them, and when."""

from functools import cache
from typing import Literal, NamedTuple
from zoneinfo import available_timezones

from starlette.responses import Response

from tactful.engine.personal import self_service
from tactful.engine.personal.choices import Choice, Place
from tactful.engine.personal.disclosure import coming_for
from tactful.engine.sending.links import Link
from tactful.model.errors import InvalidInput
from tactful.model.hours import spans_of
from tactful.model.names import BUILT_IN_CHANNELS
from tactful.model.times import DAY_NAMES
from tactful.rules.holds import quiet_end
from tactful.server.pages import devices
from tactful.server.pages.formats import Clock
from tactful.server.pages.hosted import DIGEST_NAMES, HostedVisit
from tactful.server.pages.preferences_form import QUIET_DAYS, QUIET_SPAN, Refused, SentForm, field_of, fields_now
from tactful.server.push import push_channels, push_offer


class Notice(NamedTuple):
    """A banner that says how a change went, in phrases of the catalogues."""

    tone: Literal["good", "warn", "bad"]
    phrases: tuple[str, ...]
    field: str = ""


class Cell(NamedTuple):
    """The control for one row on one channel."""

    field: str
    channel: str
    choice: Choice

    @property
    def is_box(self) -> bool:
        return self.channel in BUILT_IN_CHANNELS or self.choice.mandatory


_DONE = {
    "saved": Notice("good", ("Saved. This also applies to what is already on its way.",)),
    "partly": Notice(
        "warn", ("Saved, but what you turned off after opening this page stays off. You can turn it on below.",)
    ),
    "added": Notice("good", ("This browser was added.",)),
    "removed": Notice("good", ("The device was removed.",)),
}


def show(visit: HostedVisit) -> Response:
    return _page(visit, visit.link("preferences"), _DONE.get(visit.query.get("done", "")))


def change(visit: HostedVisit) -> Response:
    link, form = visit.link("preferences"), SentForm(visit.form)
    if "remove" in visit.form or "subscription" in visit.form:
        return _change_devices(visit, link, form)
    try:
        self_service.save_settings(visit.app.engine, link, form.edits)
    except Refused as error:
        return _page(visit, link, Notice("bad", ("Nothing was saved.", error.cause), error.field or ""))
    return visit.redirect(f"preferences/{visit.token}", done="partly" if form.has_left_something_off else "saved")


def _change_devices(visit: HostedVisit, link: Link, form: SentForm) -> Response:
    """Adds a browser or removes a device. A link can set no other kind of address."""
    engine, done = visit.app.engine, "removed" if "remove" in visit.form else "added"
    if done == "removed":
        self_service.remove_device(engine, link, visit.form["remove"])
    else:
        channel = next(iter(push_channels(engine.settings)), "")
        try:
            self_service.add_device(engine, link, channel, visit.form["subscription"])
        except InvalidInput:
            return _page(visit, link, Notice("bad", ("This browser could not be added.",)))
    if form.changed:
        return _page(visit, link, Notice("warn", (*_DONE[done].phrases, "Your other changes are not saved yet.")))
    return visit.redirect(f"preferences/{visit.token}", done=done)


def _page(visit: HostedVisit, link: Link, notice: Notice | None) -> Response:
    """What was changed and not saved stays in its field, and still counts as changed."""
    engine, holder, form = visit.app.engine, visit.holder(link), SentForm(visit.form)
    recipient, now, standing = holder.recipient, engine.now(), engine.read(self_service.standing_of, holder)
    fields = fields_now(standing, engine.settings)
    unsaved = {name: value for name, value in form.changed.items() if name in fields}
    zone, is_paused = fields["timezone"], (recipient.quiet_until or 0) > now
    return visit.page(
        "preferences",
        422 if notice and notice.tone == "bad" else 200,
        notice=notice,
        recipient=recipient,
        has_tenant=bool(link.tenant),
        rows=_rows(visit, standing.rows),
        was=fields | {name: form.shown[name] for name in unsaved},
        values=fields | unsaved,
        unsubscribes=form.unsubscribes if unsaved else standing.unsubscribes,
        digests=DIGEST_NAMES,
        days=DAY_NAMES,
        quiet_days=QUIET_DAYS,
        quiet_spans={
            name: spans_of(name.removeprefix(QUIET_SPAN))[0] for name in fields if name.startswith(QUIET_SPAN)
        },
        zones=sorted({zone, *_zones()}),
        clock=Clock(zone, now),
        paused_until=quiet_end(recipient, zone, now) if is_paused else None,
        waiting=engine.read(coming_for, holder),
        devices=engine.read(self_service.devices_of, recipient),
        name_of=devices.name_of,
        push=push_offer(visit.app, recipient.id),
    )


def _rows(visit: HostedVisit, choices: dict[Place, Choice]) -> list[tuple[str, list[Cell]]]:
    """The rows are in the order of the configuration, with everything else at the end."""
    settings, rows = visit.app.settings, []
    for pattern in [*(each for each in settings.topics.labels() if each != "*"), "*"]:
        places = (Place(pattern, channel) for channel in [*settings.channels, *BUILT_IN_CHANNELS])
        if cells := [Cell(field_of(place), place.channel, choices[place]) for place in places if place in choices]:
            rows.append((visit.row_name(pattern), cells))
    return rows


@cache
def _zones() -> set[str]:
    """Returns the zones that are named after a place, without the aliases and offsets."""
    regions = "Africa", "America", "Antarctica", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific", "UTC"
    return {zone for zone in available_timezones() if zone.startswith(regions)}
