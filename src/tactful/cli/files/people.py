"""A file of people, as CSV or JSON Lines."""

import re
from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any

from tactful.cli.files.cells import addresses_in, groups_in, id_in
from tactful.cli.files.footers import refusing_footers
from tactful.cli.files.lines import Lines
from tactful.cli.files.table import read_table
from tactful.config.settings import Settings
from tactful.engine.calls.checks import checked_addresses
from tactful.model.calls import SetRecipient
from tactful.model.errors import InvalidInput
from tactful.model.input import shown, suggestion


def read_people(lines: Lines, settings: Settings, ignored: Collection[str]) -> Iterator[tuple[int, SetRecipient]]:
    text, start = iter(lines), []
    for line in text:
        start.append(line)
        if line.strip():
            break
    else:  # far more often a failed export than a list of nobody
        raise InvalidInput("is empty", lines.name)
    columns, whole = Columns(settings, ignored), chain(start, text)
    if start[-1].lstrip().startswith(("{", "[")):
        for number, fields in lines.objects(whole):
            with lines.blaming(number):
                yield number, columns.from_object(fields)
        return
    rows = read_table(lines, whole, lambda heading: _bare(heading) == "id")
    number, header = next(rows)
    with lines.blaming(number):
        names = columns.of_header(header)
        if "id" not in names:
            raise InvalidInput("the column id is required, and cannot be ignored")
    rows = (row for row in rows if row[1] != header)  # sheets that were pasted together repeat it
    for number, cells in refusing_footers(lines, rows, names.index("id")):
        with lines.blaming(number):
            yield number, columns.from_row(names, cells)


def _bare(heading: str) -> str:
    """`Time Zone`, `time_zone` and `timezone` are one heading."""
    return re.sub(r"[\s_-]", "", heading).casefold()


class Columns:
    def __init__(self, settings: Settings, ignored: Collection[str]) -> None:
        self._settings = settings
        self._known = [*settings.channels, *SetRecipient.model_fields]
        self._names: dict[str, str | None] = {"group": "groups"}
        self._names.update({_bare(name): name for name in self._known})
        self._names.update(dict.fromkeys(map(_bare, ignored)))

    def name(self, heading: str) -> str | None:
        """The field or channel that a heading means, or `None` if it is to be ignored."""
        if (bare := _bare(heading)) not in self._names:
            hint = suggestion(bare, self._known) or f" ({', '.join(self._settings.channels) or 'there is none'})."
            cause = f"the column {shown(heading)} is neither a recipient's field nor a channel{hint}"
            raise InvalidInput(f"{cause} To leave it out, add --ignore {shown(heading)}")
        # Two channels' names may differ by no more than a dash.
        return heading if self._names[bare] and heading in self._known else self._names[bare]

    def of_header(self, header: list[str]) -> list[str | None]:
        """A column with no heading has the name ""."""
        names = [self.name(heading) if heading else self._names.get("", "") for heading in header]
        for name in SetRecipient.model_fields:
            if name != "groups" and names.count(name) > 1:
                raise InvalidInput(f"the column {name} comes twice")
        return names

    def from_row(self, names: list[str | None], cells: list[str]) -> SetRecipient:
        if len(cells) == 1 < len(names):
            raise InvalidInput(f"has one cell, {shown(cells[0])}, where the header has {len(names)}")
        if any(cells[len(names) :]):
            raise InvalidInput(f"has {len(cells)} cells for {len(names)} columns; quote a cell that has the delimiter")
        fields: dict[str, Any] = {}
        for position, (name, cell) in enumerate(zip(names, cells, strict=False), 1):
            if name is None or not cell:
                continue
            if not name:
                raise InvalidInput(f"column {position} has {shown(cell)}, but no heading. Name it, or add --ignore ''")
            if name == "groups":
                fields.setdefault(name, []).extend(groups_in(cell))
            elif name in SetRecipient.model_fields:
                fields[name] = id_in(cell) if name == "id" else cell
            else:
                fields.setdefault(name, []).extend(addresses_in(cell, name, self._settings.channels[name]))
        return self._person(fields)

    def from_object(self, given: dict[str, Any]) -> SetRecipient:
        if given.pop("do", SetRecipient.do) != SetRecipient.do:
            raise InvalidInput("import takes people only; `tactful send --file` takes any call", "do")
        trimmed = {key: value.strip() if isinstance(value, str) else value for key, value in given.items()}
        fields = {name: value for key, value in trimmed.items() if (name := self.name(key)) and value != ""}
        if isinstance(groups := fields.get("groups"), str):
            fields["groups"] = groups_in(groups)
        return self._person(fields)

    def _person(self, fields: dict[str, Any]) -> SetRecipient:
        by_channel = {name: fields.pop(name) for name in list(fields) if name not in SetRecipient.model_fields}
        person = SetRecipient.parse(fields)
        if not (addresses := (person.addresses or {}) | by_channel):
            return person
        try:
            return person.model_copy(update={"addresses": checked_addresses(self._settings, addresses)})
        except InvalidInput as error:
            raise InvalidInput(error.cause, (error.field or "").removeprefix("addresses.")) from None
