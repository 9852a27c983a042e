"""Which of several locales suits a reader, and which way a locale is written, by CLDR's data."""

from collections.abc import Collection, Iterator
from functools import lru_cache

# CLDR's distance between two forms of one language, such as Nynorsk and Bokmål, is at most this.
_SAME_LANGUAGE = 24
# From here on CLDR pairs a language with a neighbour's (Ukrainian with Russian), which is not ours to presume.
_OTHER_LANGUAGE = 12
_MACROLANGUAGES = {"nb": "no", "nn": "no", "yue": "zh"}
_RIGHT_TO_LEFT_SCRIPTS = {"Adlm", "Arab", "Aran", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa", "Yezi"}


def closest_first(locale: str, available: Collection[str]) -> Iterator[str]:
    """Those of the available locales that a reader of `locale` can read, the best first.

    `zh-TW` gives `zh-Hant`, then `zh`: the reader's language in another script is the last resort.
    """
    if locale in available:
        yield locale  # most callers stop here, and never load CLDR's data
    wider = widening(locale)
    others = [each for each in available if each != locale and (each in wider or _is_readable(locale, each))]
    yield from sorted(others, key=lambda each: (_distance(locale, each), each not in wider, len(each), each))


def best_match(locale: str, available: Collection[str]) -> str | None:
    return next(closest_first(locale, available), None)


def widening(locale: str) -> list[str]:
    """`pt-BR`, then `pt`."""
    parts = locale.split("-")
    return ["-".join(parts[:length]) for length in range(len(parts), 0, -1)]


@lru_cache(maxsize=1024)
def is_right_to_left(locale: str) -> bool:
    if locale == "en":  # the default locale does not pay for loading CLDR's data
        return False
    from langcodes import Language

    return Language.get(locale).maximize().script in _RIGHT_TO_LEFT_SCRIPTS


def _is_readable(locale: str, other: str) -> bool:
    distance = _distance(locale, other)
    return distance < _OTHER_LANGUAGE or (distance <= _SAME_LANGUAGE and _language(locale) == _language(other))


def _language(locale: str) -> str:
    language = locale.partition("-")[0]
    return _MACROLANGUAGES.get(language, language)


@lru_cache(maxsize=4096)
def _distance(locale: str, other: str) -> int:
    from langcodes import tag_distance

    return tag_distance(locale, other)
