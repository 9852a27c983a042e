"""CSV as spreadsheets save it: any usual delimiter, perhaps with a title above the header."""

import csv
from collections.abc import Callable, Iterator
from itertools import chain, islice

from tactful.cli.files.lines import Lines
from tactful.model.errors import InvalidInput

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 50


def read_table(lines: Lines, text: Iterator[str], is_key: Callable[[str], bool]) -> Iterator[tuple[int, list[str]]]:
    """The header and then each row that is not empty, with the numbers of their first lines.

    The header is the first line with a cell that `is_key`, and the delimiter is the one that shows that cell.
    """
    for above, line in enumerate(islice(text, _LINES_ABOVE_HEADER + 1)):
        for delimiter in _DELIMITERS:
            if any(is_key(cell.strip().strip('"')) for cell in line.split(delimiter)):
                return _rows(lines, chain([line], text), delimiter, above)
    raise InvalidInput("has no header with a column named id, and does not start as JSON Lines", lines.name)


def _rows(lines: Lines, text: Iterator[str], delimiter: str, above: int) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = above + 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield number, cells
            number = above + reader.line_num + 1
    except csv.Error as error:
        raise lines.error(number, f"is not valid CSV ({error}); check the quotation marks in this row") from None
