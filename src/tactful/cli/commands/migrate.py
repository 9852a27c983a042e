"""`migrate`: setting the database up, upgrading it, and moving it to PostgreSQL."""

from typing import Annotated

from typer import Typer

from tactful.cli.options import Config, Json, examples, option
from tactful.cli.output import say, say_json, say_table
from tactful.model.counts import counted

commands = Typer()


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
