"""Phone numbers as people type and paste them."""

import re
from functools import lru_cache
from unicodedata import category, normalize

from tactful.model.input import shown

_LONGEST_TEXT = 100
# Most countries dial 00 for the plus. Japan, Korea and Australia dial 001 and the like, so that would be a guess.
_SHAPE = re.compile(r"(?:tel:|sms:)?(?:\+(?:00)?|00(?!1))(\d{4,20})", re.IGNORECASE)
_PUNCTUATION = frozenset("()[]./'\u2019\xb7\u2212\u30fb\u30fc")  # a Japanese keyboard types the last for a dash
# Mexico's mobile numbers had a 1 after the country code until 2019, and address books still hold it.
_MEXICAN_MOBILE_PREFIX = re.compile(r"^\+521(?=\d{10}$)")


def parse_phone_number(value: object) -> str:
    """The number in E.164 form. Only its length is checked, since new and fictional ranges are in no list."""
    if isinstance(value, str) and len(value) <= _LONGEST_TEXT and (number := _parse(value)):
        return number
    raise ValueError(f'{shown(value)} is not a phone number with its country code after a plus, such as "+15550100123"')


@lru_cache(maxsize=1024)
def _parse(text: str) -> str | None:
    if not (found := _SHAPE.fullmatch("".join(filter(_is_meant, normalize("NFKC", text))))):
        return None
    import phonenumbers  # slow, and most configurations have no SMS

    try:
        number = phonenumbers.parse(_MEXICAN_MOBILE_PREFIX.sub("+52", f"+{found[1]}"))
    except phonenumbers.NumberParseException:
        return None
    e164 = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    verdict, results = phonenumbers.is_possible_number_with_reason(number), phonenumbers.ValidationResult
    is_fictional = verdict == results.IS_POSSIBLE_LOCAL_ONLY and e164.startswith("+1555")
    if verdict == results.IS_POSSIBLE or is_fictional:
        return e164
    digits = "many" if verdict == results.TOO_LONG else "few" if verdict != results.INVALID_LENGTH else "many or few"
    raise ValueError(f"{shown(text)} has too {digits} digits for the country code +{number.country_code}")


def _is_meant(character: str) -> bool:
    """False for spaces, dashes, brackets and the invisible marks that come along from a phone's contacts."""
    return not (character.isspace() or character in _PUNCTUATION or category(character) in ("Pd", "Cf"))
