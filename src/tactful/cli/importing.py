"""Checking a whole file of people, and then storing it."""

import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress

from tactful.app.calls import Tactful
from tactful.cli.files.lines import Lines
from tactful.cli.files.people import read_people
from tactful.cli.files.spool import Spool, perform_spooled
from tactful.model.calls import SetRecipient
from tactful.model.errors import InvalidInput
from tactful.model.input import shown

_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")


@dataclass(slots=True)
class Totals:
    recipients: int
    addresses: int
    groups: int
    stored: bool


def load(app: Tactful, path: Path, ignored: Collection[str], dry_run: bool) -> Totals:
    if path.suffix.lower() in _WORKBOOKS:
        raise InvalidInput('is a workbook; save its sheet as "CSV UTF-8"', str(path))
    lines, addresses = Lines(path), 0
    groups: set[str] = set()
    seen: set[int] = set()  # hashes, which take half the room of the ids
    with Spool[SetRecipient]() as people, _progress() as progress:
        checking = progress.add_task("Checking", total=None)
        for number, person in read_people(lines, app.settings, ignored):
            if hash(person.id) in seen:
                _refuse_repeat(lines, people, number, person.id)
            seen.add(hash(person.id))
            people.add(number, person)
            addresses += sum(map(len, (person.addresses or {}).values()))
            groups.update(person.groups or ())
            progress.update(checking, completed=people.count)
        progress.remove_task(checking)
        if not dry_run:
            storing = progress.add_task("Storing", total=people.count)
            perform_spooled(app, lines, people, lambda position, _: progress.update(storing, completed=position + 1))
    return Totals(people.count, addresses, len(groups), stored=not dry_run)


def _refuse_repeat(lines: Lines, people: Spool[SetRecipient], number: int, id: str) -> None:
    """The later row would silently replace the earlier one's groups and addresses."""
    for earlier, _ in [entry for entry in people.numbered() if entry[1].id == id]:
        raise lines.error(number, f"id: {shown(id)} is on line {earlier} too; give each person one row")


def _progress() -> Progress:
    columns = "{task.description}", BarColumn(), MofNCompleteColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
