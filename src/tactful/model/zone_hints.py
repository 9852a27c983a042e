"""What somebody may have meant by a time zone that does not exist.

Names that are spelt alike are no guide, since IST is half a day from MST. So each hint comes from what the text
means, by the time zone database and by CLDR.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo, available_timezones

from babel import Locale
from babel.core import get_global

_MOST_SUGGESTED = 6
_OFFSET = re.compile(r"(?:etc/)?(?:gmt|utc?)? *([-+−–]) *([0-9]{1,2})(?::?([0-5][0-9]))?", re.IGNORECASE)


def zone_hint(text: str) -> str:
    """The end of the sentence "… is not a known time zone"."""
    if offset := _OFFSET.fullmatch(text):
        sign = 1 if offset[1] == "+" else -1
        return _offset_hint(sign * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    if zones := _zones_meant(text[:100]):
        return f"; did you mean {_either(_one_for_each_clock(zones))}?"
    return '; name a region and its largest city, as in "Europe/Berlin"'


def _offset_hint(offset: timedelta) -> str:
    places = _one_for_each_clock(zone for zone in _main_zones() if min(_offsets(zone)) == offset)
    hint = "; an offset ignores summer time, so name a city" + (f", such as {_either(places[:2])}" if places else "")
    hours, rest = divmod(offset, timedelta(hours=1))
    if rest or not -12 <= hours <= 14:
        return hint
    return f"{hint}. The fixed offset is " + (f"'Etc/GMT{-hours:+}', with the sign inverted" if hours else "'UTC'")


def _zones_meant(text: str) -> list[str]:
    # A menu's label, such as "(UTC+01:00) Amsterdam, Berlin", is known by its first part that means something.
    parts = [_key(part) for part in (text, text.rpartition("/")[2], *re.split("[(),]", text))]
    for part in parts:
        if zones := _meanings().get(part):
            return zones
    misspelt = get_close_matches(parts[1], _cities(), n=1, cutoff=0.82) if len(parts[1]) > 4 else []
    return [zone for city in misspelt for zone in _meanings().get(city, [])]


@cache
def _meanings() -> dict[str, list[str]]:
    meanings: dict[str, list[str]] = {}
    known = available_timezones()  # CLDR also has a zone "Unknown", and may be newer than the database
    for name, zone in _names():
        if (key := _key(name)) and zone in known:
            meanings.setdefault(key, []).append(zone)
    return meanings


def _names() -> Iterator[tuple[str, str]]:
    """Abbreviations, Windows' names, spoken names such as "Pacific Time", countries and cities, each with a zone."""
    english = Locale("en")
    for name, zone in get_global("windows_zone_mapping").items():
        yield name, _current(zone)
    for zone in _main_zones():
        for moment in _seasons(zone):
            if (abbreviation := moment.tzname() or "").isalpha():
                yield abbreviation, zone
        for names in english.meta_zones.get(_families().get(zone), {}).values():
            has_summer_time = len(set(_offsets(zone))) > 1
            yield from ((name, zone) for season, name in names.items() if has_summer_time or season != "daylight")
    for country, zones in get_global("territory_zones").items():
        main = [zone for zone in _main_zones() if zone in zones]
        yield from ((english.territories.get(country, ""), _current(zone)) for zone in [*main, *zones])
    yield from _cities().items()


@cache
def _cities() -> dict[str, str]:
    zones = [*get_global("zone_territories"), *get_global("zone_aliases")]
    return {_key(zone.rpartition("/")[2]): _current(zone) for zone in zones if "/" in zone and "Etc/" not in zone}


@cache
def _main_zones() -> list[str]:
    """Returns the most populous of each set of zones whose clocks agree from now on. Widely shared times come first."""
    table = files("tzdata").joinpath("zoneinfo", "zonenow.tab").read_text("utf-8")
    zones = [line.split("\t")[2] for line in table.splitlines() if not line.startswith("#")]
    sharing = Counter(_families().values())
    well_known = set(get_global("zone_aliases").values())  # such as those with a name like US/Pacific

    def prominence(zone: str) -> tuple[int, int, bool]:
        return len(set(_offsets(zone))), sharing[_families().get(zone, "")], zone in well_known

    return sorted((zone for zone in zones if not zone.startswith("Antarctica/")), key=prominence, reverse=True)


@cache
def _families() -> dict[str, str]:
    """Returns for each zone the time that it shares with others, such as Europe_Central. CLDR calls that a metazone."""
    return {_current(zone): family for zone, family in get_global("meta_zones").items()}


def _one_for_each_clock(zones: Iterable[str]) -> list[str]:
    first: dict[tuple[timedelta, ...], str] = {}
    for zone in zones:
        first.setdefault(_offsets(zone), zone)
    return list(first.values())


def _offsets(zone: str) -> tuple[timedelta, ...]:
    return tuple(moment.utcoffset() or timedelta() for moment in _seasons(zone))


def _seasons(zone: str) -> list[datetime]:
    return [datetime(datetime.now(ZoneInfo(zone)).year, month, 15, tzinfo=ZoneInfo(zone)) for month in (1, 7)]


def _current(zone: str) -> str:
    """CLDR keeps names that the time zone database has since replaced, such as Asia/Calcutta."""
    return str(get_global("zone_aliases").get(zone, zone))


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name))).casefold()


def _either(zones: list[str]) -> str:
    return " or ".join(map(repr, zones[:_MOST_SUGGESTED]))
