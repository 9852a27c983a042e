"""What a spreadsheet's cell holds. All of it is text, so leading zeros and plus signs stay."""

import re

from tactful.cli.files.lines import json_object
from tactful.config.channels.base import ChannelSettings
from tactful.model.errors import InvalidInput
from tactful.model.input import shown

# The two ways to stop a spreadsheet from taking digits for a number: ="007" and '007.
_KEPT_AS_TEXT = re.compile(r"""="([^"]*)"|'([+0-9][^']*)""")
_ROUNDED = re.compile(r"[0-9]([.,][0-9]+)?E\+[0-9]+", re.IGNORECASE)


def id_in(cell: str, column: str = "id") -> str:
    if _ROUNDED.fullmatch(cell):
        raise InvalidInput(f"{shown(cell)} is a number that a spreadsheet rounded; format the column as text", column)
    found = _KEPT_AS_TEXT.fullmatch(cell)
    return found[1] or found[2] or "" if found else cell


def groups_in(cell: str) -> list[str]:
    return _split(cell, "[,;|\r\n]")


def addresses_in(cell: str, column: str, channel: ChannelSettings) -> list[object]:
    """Several stand on lines of their own, or between commas or semicolons where the whole is no address."""
    if cell.startswith("{"):
        return [json_object(cell, field=column)]
    addresses: list[object] = []
    for line in _split(id_in(cell, column), "[\r\n]"):
        parts = _split(line, "[,;|]")
        is_list = len(parts) > 1 and not _is_address(line, channel) and _is_address(parts[0], channel)
        addresses += parts if is_list else [line]
    return addresses


def _split(text: str, separators: str) -> list[str]:
    return [part.strip() for part in re.split(separators, text) if part.strip()]


def _is_address(text: str, channel: ChannelSettings) -> bool:
    try:
        channel.parse_address(text)
    except ValueError:
        return False
    return True
