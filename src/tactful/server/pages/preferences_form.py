"""The fields of the preferences page, and what a person changed in them.

The form carries each field a second time, as it was shown. Only the differences are saved, so a page that was left
open cannot undo a change made elsewhere.
"""

from collections.abc import Callable, Mapping
from typing import TypeVar

from pydantic import TypeAdapter

from tactful.config.settings import Settings
from tactful.engine.personal.choices import Choice, Place
from tactful.engine.personal.self_service import Edits, Standing
from tactful.model.errors import InvalidInput
from tactful.model.hours import QuietHours
from tactful.model.queue import DIGESTS
from tactful.model.times import Day, WallTime, Zone, as_datetime, parse_wall_time
from tactful.server.pages.quiet_times import QuietTimes, merged

T = TypeVar("T")

QUIET_DAYS = {number: f"quiet day {number}" for number in range(7)}
QUIET_SPAN = "quiet span "

_WAS = "was "
_CHOICES = {"on": Choice(True), "": Choice(False)} | {cadence: Choice(True, cadence) for cadence in DIGESTS}
_PAUSES = {"1h": 3600, "8h": 8 * 3600, "1d": 86400, "1w": 7 * 86400, "resume": None}
_PROFILE: dict[str, tuple[str, Callable[[str], str]]] = {
    "digest_at": ("Time of day", TypeAdapter(WallTime).validate_python),
    "digest_day": ("Weekly ones on", TypeAdapter(Day).validate_python),
    "timezone": ("Time zone", TypeAdapter(Zone).validate_python),
}
_check_quiet_hours = TypeAdapter(QuietHours).validate_python


class Refused(InvalidInput):
    """A form that cannot be saved. Its cause and its field are phrases of the catalogues."""


def field_of(row: Place) -> str:
    return f"{row.pattern} via {row.channel}"


def fields_now(standing: Standing, settings: Settings) -> dict[str, str]:
    """What each field shows when the page is opened."""
    recipient = standing.recipient
    quiet = QuietTimes.of(recipient.quiet_hours)
    return {
        **{field_of(row): _value(choice) for row, choice in standing.rows.items() if not choice.mandatory},
        "digest_at": recipient.digest_at or settings.digest_at,
        "digest_day": recipient.digest_day or settings.digest_day,
        "timezone": recipient.timezone or settings.timezone,
        "quiet_from": quiet.start,
        "quiet_to": quiet.end,
        **{field: "on" if number in quiet.days else "" for number, field in QUIET_DAYS.items()},
        **{QUIET_SPAN + span: "on" for span in quiet.others},
        "pause": "",
    }


class SentForm:
    """The form as it came back."""

    def __init__(self, form: Mapping[str, str]) -> None:
        self.shown = {name.removeprefix(_WAS): value for name, value in form.items() if name.startswith(_WAS)}
        self._sent = {name: form.get(name, "") for name in self.shown}  # an unticked box is not sent
        self.changed = {name: value for name, value in self._sent.items() if value != self.shown[name]}
        self.unsubscribes = form.get("unsubscribes")  # how many there had been when it was shown
        self.has_left_something_off = False

    def edits(self, standing: Standing, now: float) -> Edits:
        """Is called under the recipient's lock, with what holds by then."""
        profile: dict[str, object] = {
            name: _parsed(parse, self.changed[name], label) if self.changed[name] else None
            for name, (label, parse) in _PROFILE.items()
            if name in self.changed
        }
        if any(name.startswith("quiet") for name in self.changed):
            profile["quiet_hours"] = self._quiet_hours(standing.recipient.quiet_hours)
        if self.changed.get("pause"):
            seconds = _parsed(_PAUSES.__getitem__, self.changed["pause"], "Pause")
            profile["quiet_until"] = seconds and as_datetime(now + seconds)
        return Edits(profile, self._choices(standing))

    def _choices(self, standing: Standing) -> dict[Place, Choice]:
        """A row that is off is turned on only by someone who saw it off, and has not unsubscribed since."""
        choices = {}
        for row, present in standing.rows.items():
            if (field := field_of(row)) in self.changed:
                choice = _parsed(_CHOICES.__getitem__, self.changed[field], "What you hear about")
                is_stale = self.shown[field] != "" or self.unsubscribes != str(standing.unsubscribes)
                if choice.enabled and not present.enabled and is_stale:
                    self.has_left_something_off = True
                else:
                    choices[row] = choice
        return choices

    def _quiet_hours(self, present: str | None) -> str | None:
        shown, sent = _quiet_times(self.shown), _quiet_times(self._sent)
        if bool(sent.start) != bool(sent.end):
            raise Refused("Give quiet hours both a start and an end, or leave both empty.")
        spans = merged(present, shown, sent)
        if any(span.start == span.end and len(span.days) == 7 for span in spans) and len(sent.days) < 7:
            raise Refused("Quiet hours cannot start when they end.")
        try:
            return _check_quiet_hours(", ".join(map(str, spans))) if spans else None
        except ValueError:
            raise Refused("There are too many quiet times. Leave some of the week free.") from None


def _quiet_times(fields: Mapping[str, str]) -> QuietTimes:
    start, end = (
        fields.get(name) and _parsed(parse_wall_time, fields[name], "Quiet hours")
        for name in ("quiet_from", "quiet_to")
    )
    days = frozenset(number for number, field in QUIET_DAYS.items() if fields.get(field))
    others = (name.removeprefix(QUIET_SPAN) for name, value in fields.items() if name.startswith(QUIET_SPAN) and value)
    return QuietTimes(start or "", end or "", days, tuple(others))


def _parsed(parse: Callable[[str], T], value: str, label: str) -> T:
    try:
        return parse(value)
    except (KeyError, ValueError):
        raise Refused("{field}: choose one of the values offered.", label) from None


def _value(choice: Choice) -> str:
    if not choice.enabled:
        return ""
    return "on" if choice.digest == "off" else choice.digest
