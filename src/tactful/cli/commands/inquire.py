"""`explain`, `messages` and `retry`: what became of things, and a second try."""

from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from tactful.cli.options import App, Config, Cursor, Json, Limit, examples, given, option
from tactful.cli.output import say, say_json
from tactful.model.counts import counted

commands = Typer()

Channel = Annotated[str | None, option("NAME", "Only on this channel.", "--channel")]


@commands.command(epilog=examples("tactful explain evt_66434bab6f6c3a4b1b57a6b00000", "tactful explain --to ada"))
def explain(
    event: Annotated[str | None, Argument(metavar="EVENT", help="An id from `send`, `notify` or `messages`.")] = None,
    to: Annotated[str | None, option("ID", "Only this recipient. With no event: all that waits for them.")] = None,
    limit: Limit = 50,
    cursor: Cursor = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Say what happened or will happen, when, and why."""
    from tactful.cli import listings
    from tactful.cli.opening import open_app

    with open_app(config) as app:
        if event is not None:
            explanation = app.explain(event, **given(to=to, limit=limit, cursor=cursor))
            return say_json(explanation) if as_json else listings.explanation(explanation, app.settings.timezone)
        if to is not None:
            waiting = app.waiting(to)
            return say_json(waiting) if as_json else listings.waiting(to, waiting)
    raise BadParameter("give an event's id, or --to with a recipient's", param_hint="EVENT")


@commands.command(epilog=examples("tactful messages --state failed", "tactful messages --to ada --channel email"))
def messages(
    state: Annotated[str | None, option("WORD", "waiting, sending, sent, failed or skipped.")] = None,
    recipient: Annotated[str | None, option("ID", "Only for this recipient.", "--to", "--recipient")] = None,
    channel: Channel = None,
    limit: Limit = 50,
    cursor: Cursor = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """List messages, newest first."""
    from tactful.cli import listings
    from tactful.cli.opening import open_app

    with open_app(config) as app:
        page = app.messages(**given(state=state, recipient=recipient, channel=channel, limit=limit, cursor=cursor))
    return say_json(page) if as_json else listings.messages(page, app.settings.timezone)


@commands.command(epilog=examples("tactful retry --channel email", "tactful retry msg_066434bab6f6c32a"))
def retry(
    ids: Annotated[list[str] | None, Argument(metavar="MESSAGE", help="Default: all that failed.")] = None,
    channel: Channel = None,
    queue: Annotated[bool, Option("--queue", help="Leave the sending to a worker.")] = False,
    target: App = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Send failed messages again.

    With no live worker it sends at once, and exits with 1 if a send failed.
    """
    from tactful.cli import send_report
    from tactful.cli.opening import open_app

    with open_app(config, target) as app:
        count = app.retry(ids or None, channel=channel)
        if as_json:
            say_json({"retried": count})
        else:
            say(f"Trying {counted(count, 'message')} again." if count else "No failed message matches.")
        if count and not queue and (result := send_report.send_unless_a_worker_does(app)):
            send_report.report_failures(result)
            send_report.report_waiting(result)
