"""Tactful's own words in the alphabet of an SMS, where one character from outside it can triple the price."""

from functools import lru_cache
from string import ascii_letters, digits, punctuation
from unicodedata import category, normalize

# The default alphabet of GSM 03.38 and its extension table.
ALPHABET = frozenset(
    ascii_letters + digits + punctuation.replace("`", "") + " \n\r\f£¥€¤§¡¿àèéùìòäöñüÇØøÅåÆæßÉÄÖÑÜΔΦΓΛΩΠΨΣΘΞ"
)

# These have no decomposition that leads to a plain character.
_LOOKALIKES = {
    "-": "•‐‑–—−",
    "'": "‘’‚‹›ʻʼ",
    '"': "“”„«»",
    ".": "·",
    "d": "đð",
    "i": "ı",
    "l": "ł",
    "oe": "œ",
    "th": "þ",
}
_PLAIN = {character: plain for plain, characters in _LOOKALIKES.items() for character in characters}


def in_gsm(text: str) -> str:
    """`…y 3 más` as `...y 3 mas`. Letters of scripts that the alphabet cannot write stay as they are."""
    return text if ALPHABET.issuperset(text) else "".join(map(_nearest, text))


@lru_cache(maxsize=4096)
def _nearest(character: str) -> str:
    if character in ALPHABET:
        return character
    if character in "\u200e\u200f\u061c":  # marks of direction, which CLDR puts around numbers
        return ""
    if plain := _PLAIN.get(character.lower()):
        return plain.upper() if character.isupper() else plain
    bare = "".join(part for part in normalize("NFKD", character) if category(part) != "Mn")
    return bare if bare and ALPHABET.issuperset(bare) else character
