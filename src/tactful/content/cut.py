"""Making text fit a limit or a single line. No cut splits what a reader sees as one character."""

import re
from bisect import bisect_left
from collections.abc import Callable

_BREAKS = re.compile("\r\n|[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def one_line(text: str) -> str:
    """Every line break and control character as one space."""
    return text if text.isprintable() else _BREAKS.sub(" ", text)


def cut_characters(text: str, limit: int, ellipsis: str = "…") -> str:
    """Cuts the text to at most `limit` code points."""
    if len(text) <= limit:
        return text
    return _whole_graphemes(text, limit - len(ellipsis)) + ellipsis if limit >= len(ellipsis) else ""


def cut_bytes(text: str, limit: int) -> str:
    """Cuts the text to at most `limit` bytes of UTF-8."""
    return cut_to_fit(text[: limit + 1], lambda candidate: len(candidate.encode()) <= limit)


def cut_to_fit(text: str, fits: Callable[[str], bool], ellipsis: str = "…") -> str:
    """The text if it fits, else its longest start that fits with the ellipsis, else nothing."""
    if fits(text):
        return text
    too_long = bisect_left(range(len(text)), True, key=lambda length: not fits(text[:length] + ellipsis))
    return _whole_graphemes(text, too_long - 1) + ellipsis if too_long else ""


def _whole_graphemes(text: str, length: int) -> str:
    # One code point more than is kept shows whether the last grapheme goes on.
    start = text[: length + 1]
    if start.isascii() and not start.endswith("\r\n"):
        return start[:-1]
    import regex  # slow to import, and most text is never cut

    return "".join(regex.findall(r"\X", start)[:-1])
