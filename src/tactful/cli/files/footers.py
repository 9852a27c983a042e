"""Rows that a report adds to a table, and that would otherwise pass for people."""

import re
from collections.abc import Iterator

from tactful.cli.files.lines import Lines
from tactful.model.input import shown

_TOTAL = re.compile(r"(grand |sub ?-?)?(total[es]?|sum|summe|gesamt|totaal|count|合計|合计)\W*", re.IGNORECASE)
_FIGURE = re.compile(r"[0-9][0-9 .,]*( \w+)?")  # "3", "1,200" or "3 people"


def refusing_footers(
    lines: Lines, rows: Iterator[tuple[int, list[str]]], id_column: int
) -> Iterator[tuple[int, list[str]]]:
    """Totals anywhere, and words at the end below ids that have no spaces. Both could be ids, so neither is skipped."""
    plain_ids, note = None, None
    for number, cells in rows:
        label, *others = filter(None, cells)
        is_bare = all(map(_FIGURE.fullmatch, others))
        if is_bare and _TOTAL.fullmatch(label):
            raise lines.error(number, _cause(label, "a row of totals"))
        has_spaces = " " in "".join(cells[id_column : id_column + 1])
        if plain_ids and has_spaces and is_bare:
            note = note or lines.error(number, _cause(label, "a note below the table"))
        else:
            plain_ids, note = plain_ids is not False and not has_spaces, None
        yield number, cells
    if note:
        raise note


def _cause(label: str, what: str) -> str:
    return f"{shown(label)} looks like {what}; delete it, or if it is a person, give them a name"
