"""What a spreadsheet's cell holds. All of it is text, so leading zeros and plus signs stay."""

import re

from tactful.cli.files.objects import json_object, json_value
from tactful.config.channels.base import ChannelSettings
from tactful.model.errors import InvalidInput
from tactful.model.input import shown

# The two ways to stop a spreadsheet from taking digits for a number: ="007" and '007.
_KEPT_AS_TEXT = re.compile(r"""="([^"]*)"|'([+0-9][^']*)""")
_ROUNDED = re.compile(r"[0-9]([.,][0-9]+)?E\+[0-9]+", re.IGNORECASE)

_SQL_NULLS = ("\\N", "NULL")

# Google Contacts puts this between a cell's values, and gives everybody labels of its own.
_GOOGLE_SEPARATOR = ":::"
_GOOGLE_LABELS = ("* myContacts", "* My Contacts", "* starred", "* Starred")

_BRACKETED = re.compile(r"\[('.*')?\]|\{.*\}")  # a list as Python prints it, or as PostgreSQL does
_LIST_ITEM = re.compile(r"""[ \t]*+(?:"((?:[^"]|"")*+)"|'([^']*+)')[ \t]*+(?![^,;|\r\n])|([^,;|\r\n]+)""")


def id_in(cell: str, column: str = "id") -> str:
    if _ROUNDED.fullmatch(cell):
        raise InvalidInput(f"{shown(cell)} is a number that a spreadsheet rounded; format the column as text", column)
    found = _KEPT_AS_TEXT.fullmatch(cell)
    return found[1] or found[2] or "" if found else cell


def without_nulls(cells: list[str], id_position: int | None) -> list[str]:
    """Databases' exports spell out an empty value, which must not become a name or a group."""
    return ["" if cell in _SQL_NULLS and position != id_position else cell for position, cell in enumerate(cells)]


def groups_in(cell: str) -> list[str]:
    """Names stand between commas, semicolons, bars or line breaks. One in quotation marks may contain those."""
    if cell.startswith('["') and isinstance(listed := json_value(cell, "groups"), list):
        return listed
    if _GOOGLE_SEPARATOR in cell:
        names = cell.split(_GOOGLE_SEPARATOR)
    else:
        items = _LIST_ITEM.findall(cell[1:-1] if _BRACKETED.fullmatch(cell) else cell)
        names = [double.replace('""', '"') or single or bare for double, single, bare in items]
    return [name for name in map(str.strip, names) if name and name not in _GOOGLE_LABELS]


def addresses_in(cell: str, column: str, channel: ChannelSettings) -> list[object]:
    """Several stand on lines of their own, or between commas or semicolons where the whole is no address."""
    if cell.startswith("{"):
        return [json_object(cell, column)]
    addresses: list[object] = []
    for line in _split(id_in(cell, column), f"[\r\n]| {_GOOGLE_SEPARATOR} "):
        parts = _split(line, "[,;|]")
        is_list = len(parts) > 1 and not _is_address(line, channel) and _is_address(parts[0], channel)
        addresses += parts if is_list else [line]
    return addresses


def first_value_in(cell: str) -> str:
    return cell.partition(f" {_GOOGLE_SEPARATOR} ")[0]


def _split(text: str, separators: str) -> list[str]:
    return [part.strip() for part in re.split(separators, text) if part.strip()]


def _is_address(text: str, channel: ChannelSettings) -> bool:
    try:
        channel.parse_address(text)
    except ValueError:
        return False
    return True
