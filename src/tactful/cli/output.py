"""Printing. All text passes through here, so none of it can steer the terminal."""

import re
from collections.abc import Sequence
from datetime import datetime

import typer

# Control codes, overrides of the writing direction, and the stand-ins for bytes that were not text.
_STEERING = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202d\u202e\ud800-\udfff]")


def harmless(text: str) -> str:
    """The text on one line, with control codes spelt out."""
    return _STEERING.sub(lambda found: repr(found[0])[1:-1], text)


def say(text: str = "", colour: str | None = None, *, bold: bool = False, err: bool = False) -> None:
    typer.secho(harmless(text), fg=colour, bold=bold or None, err=err)


def say_lines(text: str) -> None:
    for line in text.splitlines():
        say(line.expandtabs())


def note(text: str) -> None:
    """A remark beside the result, which a pipe does not get."""
    say(text, "yellow", err=True)


def complain(text: str) -> None:
    say(f"tactful: {' '.join(line.strip() for line in text.splitlines())}", "red", err=True)


def say_json(value: object) -> None:
    import msgspec

    document = _STEERING.sub(lambda found: f"\\u{ord(found[0]):04x}", msgspec.json.encode(value).decode())
    typer.echo(document.encode())  # as bytes, since JSON is UTF-8 in every locale


def say_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Prints one line a row and cuts no cell, so that ids can be copied and lines searched."""
    from rich.cells import cell_len

    cells = [[harmless(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        say("  ".join(padded).rstrip(), bold=row is cells[0])


def short(text: str, length: int = 60) -> str:
    from tactful.content.cut import cut_characters

    return cut_characters(" ".join(text.split()), length)


def local_time(moment: datetime, zone: str) -> str:
    from zoneinfo import ZoneInfo

    return f"{moment.astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M:%S %Z}"
