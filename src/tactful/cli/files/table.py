"""CSV as spreadsheets save it: any usual delimiter, perhaps with a title above the header."""

import csv
from collections.abc import Callable, Iterator
from itertools import chain, islice

from tactful.cli.files.lines import Lines, Place
from tactful.model.names import INVISIBLE

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 50

Rows = Iterator[tuple[Place, list[str]]]


def read_table(lines: Lines, text: Iterator[str], is_key: Callable[[str], bool]) -> Rows | None:
    """The header and then each row that is not empty, with their places, or `None` if no header is found.

    The header is the first line with a cell that `is_key`, and the delimiter is the one that shows that cell.
    """
    for above, line in enumerate(islice(text, _LINES_ABOVE_HEADER + 1)):
        for delimiter in _DELIMITERS:
            if any(is_key(cell.strip().strip('"')) for cell in line.split(delimiter)):
                return _rows(lines, chain([line], text), delimiter, above)
    return None


def _rows(lines: Lines, text: Iterator[str], delimiter: str, above: int) -> Rows:
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = above + 1
    try:
        for row in reader:
            if any(cells := [cell.strip().strip(INVISIBLE).strip() for cell in row]):
                yield Place(number), cells
            number = above + reader.line_num + 1
    except csv.Error as error:
        cause = f"is not valid CSV ({error}); check the quotation marks in this row"
        raise lines.error(Place(number), cause) from None
