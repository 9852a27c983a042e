"""`doctor`, `migrate` and `cleanup`: keeping an installation well."""

from typing import Annotated

from typer import Exit, Typer

from tactful.cli.options import App, Config, DryRun, Json, examples, option
from tactful.cli.output import say, say_json, say_table
from tactful.model.counts import counted
from tactful.model.errors import ConfigError

commands = Typer()

_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


@commands.command(epilog=examples("tactful doctor", "tactful doctor --send ada"))
def doctor(
    send: Annotated[str | None, option("ID", "Also send this recipient a real test on each channel.")] = None,
    target: App = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Look for faults, and say how to mend them.

    Checks the configuration, database, workers, templates and each channel's login. Exits with 1 on a fault.
    """
    from tactful.cli.opening import open_app
    from tactful.engine.doctor import Finding, examine
    from tactful.model.calls.queries import About

    recipient = None if send is None else About.parse({"id": send}).id
    try:
        app = open_app(config, target)
    except ConfigError as error:
        findings = [Finding("config", "fault", str(error), "mend that, and run `tactful doctor` again")]
    else:
        with app:
            findings = list(examine(app.engine, app.registry, recipient))
    if as_json:
        say_json(findings)
    else:
        width = max(len(finding.part) for finding in findings)
        for finding in findings:
            say(f"{finding.status:<7}  {finding.part:<{width}}  {finding.text}", _COLOURS[finding.status])
            if finding.remedy:
                say(f"{'':<{width + 11}}To mend: {finding.remedy}")
    raise Exit(int(any(finding.status == "fault" for finding in findings)))


@commands.command(epilog=examples("tactful migrate", "tactful migrate --copy-to postgresql://tactful@db/tactful"))
def migrate(
    copy_to: Annotated[str | None, option("URL", "Copy this SQLite installation to an empty PostgreSQL.")] = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Set up or upgrade the database, or move it."""
    from tactful.cli.opening import open_app
    from tactful.engine.housekeeping import copying
    from tactful.store.schema import FORMAT

    with open_app(config) as app:
        if copy_to is None:
            app.engine.database.prepare()
            return say_json({"format": FORMAT}) if as_json else say(f"The database is up to date, at format {FORMAT}.")
        counts = copying.copy_to(app.engine, copy_to)
    if as_json:
        say_json(counts)
    else:
        say_table(["TABLE", "ROWS"], [(table, f"{rows:,}") for table, rows in counts.items()])
        say(f"Copied {counted(sum(counts.values()), 'row')}. Now point `database` at the copy, and start the workers.")
    return None


@commands.command(epilog=examples("tactful cleanup --dry-run"))
def cleanup(dry_run: DryRun = False, as_json: Json = False, config: Config = None) -> None:
    """Delete what is past keeping, as workers do."""
    from tactful.cli.opening import open_app
    from tactful.engine.housekeeping.upkeep import clean_up

    with open_app(config) as app:
        counts = clean_up(app.engine, dry_run=dry_run)
    if as_json:
        say_json(counts)
    else:
        say_table(["WHAT", "TO DELETE" if dry_run else "DELETED"], [(what, f"{n:,}") for what, n in counts.items()])
