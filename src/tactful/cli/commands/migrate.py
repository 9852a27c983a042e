"""`migrate`: setting the database up, upgrading it, and moving it to PostgreSQL."""

from typing import Annotated

from typer import Option, Typer

from tactful.cli.options import Config, Json, examples, option
from tactful.cli.output import say, say_json, say_table
from tactful.model.counts import counted
from tactful.model.errors import InvalidInput

commands = Typer()


@commands.command(epilog=examples("tactful migrate", "tactful migrate --copy-to postgresql://tactful@db/tactful"))
def migrate(
    copy_to: Annotated[str | None, option("URL", "Move this SQLite installation to an empty PostgreSQL.")] = None,
    reopen: Annotated[bool, Option("--reopen", help="Use a SQLite file again that --copy-to retired.")] = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Set up or upgrade the database, or move it."""
    from tactful.cli import logs
    from tactful.cli.opening import open_app
    from tactful.engine.housekeeping import copying
    from tactful.store.schema import FORMAT

    if reopen and copy_to is not None:
        raise InvalidInput("cannot be given together with --copy-to", "reopen")
    with open_app(config) as app:
        logs.set_up()  # an upgrade logs its progress
        if copy_to is not None:
            counts = copying.copy_to(app.engine, copy_to)
            say_json(counts) if as_json else _say_copied(counts)
        elif reopen:
            was_retired = copying.reopen(app.engine)
            say_json({"reopened": was_retired}) if as_json else _say_reopened(was_retired)
        else:
            app.engine.database.prepare()
            say_json({"format": FORMAT}) if as_json else say(f"The database is up to date, at format {FORMAT}.")


def _say_copied(counts: dict[str, int]) -> None:
    say_table(["TABLE", "ROWS"], [(table, f"{rows:,}") for table, rows in counts.items() if rows])
    say(f"Copied {counted(sum(counts.values()), 'row')}. Now point `database` at the copy, and start the workers.")
    say("The SQLite file is retired, and refuses every call. `tactful migrate --reopen` puts it back in use.")


def _say_reopened(was_retired: bool) -> None:
    if was_retired:
        say("The file is in use again, as it was at the copy. What waited then will be sent, so stop using the copy.")
    else:
        say("The file was not retired, and is left as it is.")
