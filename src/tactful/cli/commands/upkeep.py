"""`doctor` and `cleanup`: keeping an installation well."""

from typing import Annotated

from typer import Exit, Typer

from tactful.cli.options import App, Config, DryRun, Json, examples, option
from tactful.cli.output import say, say_json, say_table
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
    from tactful.model.calls.queries import RecipientQuery

    recipient = None if send is None else RecipientQuery.parse({"id": send}).id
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


@commands.command(epilog=examples("tactful cleanup --dry-run"))
def cleanup(dry_run: DryRun = False, as_json: Json = False, config: Config = None) -> None:
    """Delete what is past keeping, as workers do.

    After an erasure it also rewrites a SQLite file, and other processes wait for that.
    """
    from tactful.cli.opening import open_app
    from tactful.engine.housekeeping.upkeep import clean_up

    with open_app(config) as app:
        counts = clean_up(app.engine, dry_run=dry_run)
    if as_json:
        say_json(counts)
    else:
        say_table(["WHAT", "TO DELETE" if dry_run else "DELETED"], [(what, f"{n:,}") for what, n in counts.items()])
