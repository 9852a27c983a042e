"""`import`: recipients from a file."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from tactful.cli.options import Config, DryRun, Json, examples, option
from tactful.cli.output import say, say_json
from tactful.model.counts import counted

commands = Typer()


@commands.command("import", epilog=examples("tactful import people.csv --dry-run", "tactful import people.jsonl"))
def import_people(
    file: Annotated[Path, Argument(metavar="FILE", help="CSV or JSON Lines; - is standard input.")],
    ignore: Annotated[list[str] | None, option("COLUMN", "A column to leave out. Repeatable.")] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Load recipients, addresses and groups, all or nothing.

    The columns are id, any of name, locale, timezone, groups, quiet_hours, quiet_until, digest_at and digest_day,
    and the names of channels. An empty cell changes nothing.
    """
    from tactful.cli.importing import load
    from tactful.cli.opening import open_app

    with open_app(config) as app:
        totals = load(app, file, ignore or [], dry_run)
    if as_json:
        say_json(totals)
    else:
        addresses = counted(totals.addresses, "address", "addresses")
        what = f"{counted(totals.recipients, 'recipient')}, with {addresses}, in {counted(totals.groups, 'group')}"
        say(f"Would import {what}. Nothing was stored." if dry_run else f"Imported {what}.")
