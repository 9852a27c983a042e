"""What a template's file name says, which files suit a message, and what comes of them."""

from collections.abc import Iterable
from typing import NamedTuple

from tactful.content.locale_matching import widening
from tactful.model.errors import InvalidInput
from tactful.model.words import parse_locale

DEFAULT = "default"
FORMATS = ("txt", "html", "mjml")
KINDS = ("batch", "digest")


class FileName(NamedTuple):
    channel: str
    kind: str | None
    locale: str | None
    is_markup: bool


class Choice(NamedTuple):
    """The paths that word one message, the one that gives the title first: a text, a markup, or both."""

    paths: list[str]
    is_translated: bool


class TemplateFailed(Exception):
    """Says which template failed, where and why. It never quotes an event."""


class Words(NamedTuple):
    title: str
    text: str
    html: str | None


def fault(path: str, line: int, cause: str) -> InvalidInput:
    return InvalidInput(cause, f"{path}, line {line}")


def is_shared(path: str) -> bool:
    """Whether a file is a layout or a part, for templates to extend, include or import."""
    parts = path.split("/")
    return len(parts) == 1 or parts[0] == "layouts" or any(part.startswith("_") for part in parts)


def is_markup(path: str | None) -> bool:
    return path is not None and path.lower().endswith((".html", ".mjml"))


def parse_file_name(path: str) -> FileName:
    try:
        _, file_name = path.split("/")
        channel, *middle, format = file_name.split(".")
        kind = middle.pop(0).lower() if middle and middle[0].lower() in KINDS else None
        if format.lower() in FORMATS and len(middle) <= 1:
            return FileName(channel, kind, parse_locale(middle[0]) if middle else None, is_markup(path))
    except ValueError:
        pass
    raise ValueError(
        "should be named <name>/<channel>[.batch|.digest][.<locale>].<txt|html|mjml>, "
        "or be in layouts/ if it is a layout"
    )


def widening_names(name: str) -> list[str]:
    """`order.shipped`, then `order`, then `default`."""
    parts = name.split(".")
    return [*(".".join(parts[:length]) for length in range(len(parts), 0, -1)), DEFAULT]


def choose(
    paths: Iterable[str], channel: str, kind: str | None, locales: tuple[str, str], takes_markup: bool
) -> Choice | None:
    """`locales` is the recipient's, then the configuration's. A text and its markup share a language."""
    files = {parse_file_name(path): path for path in paths if not is_shared(path)}
    for best_channel in channel, DEFAULT:
        for locale in (*widening(locales[0]), None, *widening(locales[1])):
            suitable: dict[bool, str] = {}
            for each_channel in best_channel, DEFAULT:
                for markup in (False, True) if takes_markup else (False,):
                    if path := files.get(FileName(each_channel, kind, locale, markup)):
                        suitable.setdefault(markup, path)
                if not suitable:
                    break
            if suitable:
                return Choice(list(suitable.values()), is_translated=locale in widening(locales[0]))
    return None
