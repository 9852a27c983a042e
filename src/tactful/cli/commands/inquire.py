"""`explain`, `messages`, `export` and `retry`: what became of things, and a second try."""

from typing import Annotated

from typer import Argument, BadParameter, Exit, Option, Typer

from tactful.cli.options import App, Config, Cursor, Json, Limit, examples, given, option
from tactful.cli.output import complain, say, say_json
from tactful.model.counts import counted
from tactful.model.errors import NotFound

commands = Typer()

Channel = Annotated[str | None, option("NAME", "Only on this channel.", "--channel")]
Tenant = Annotated[str | None, option("ID", "Only of this tenant.", "--tenant")]


@commands.command(epilog=examples("tactful explain evt_66434bab6f6c3a4b1b57a6b00000", "tactful explain --to ada"))
def explain(
    event: Annotated[str | None, Argument(metavar="EVENT", help="An id from `send`, `notify` or `messages`.")] = None,
    to: Annotated[str | None, option("ID", "Only this recipient. With no event: all that waits for them.")] = None,
    tenant: Tenant = None,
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
            if tenant is not None and explanation.tenant != tenant:
                raise NotFound(f"{event} is no event of the tenant {tenant}")
            return say_json(explanation) if as_json else listings.explanation(explanation, app.settings.timezone)
        if to is not None:
            waiting = [each for each in app.waiting(to) if tenant in (None, each.tenant)]
            return say_json(waiting) if as_json else listings.waiting(to, waiting)
    raise BadParameter("give an event's id, or --to with a recipient's", param_hint="EVENT")


@commands.command(epilog=examples("tactful messages --state failed", "tactful messages --to ada --channel email"))
def messages(
    state: Annotated[str | None, option("WORD", "waiting, sending, sent, failed or skipped.")] = None,
    recipient: Annotated[str | None, option("ID", "Only for this recipient.", "--to", "--recipient")] = None,
    channel: Channel = None,
    tenant: Tenant = None,
    limit: Limit = 50,
    cursor: Cursor = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """List messages, newest first."""
    from tactful.cli import listings
    from tactful.cli.opening import open_app

    with open_app(config) as app:
        filters = given(state=state, recipient=recipient, channel=channel, tenant=tenant)
        page = app.messages(**filters, **given(limit=limit, cursor=cursor))
    return say_json(page) if as_json else listings.messages(page, app.settings.timezone)


@commands.command(epilog=examples("tactful export ada > ada.json"))
def export(id: Annotated[str, Argument(metavar="ID")], as_json: Json = True, config: Config = None) -> None:
    """Print all that is stored about a recipient, as JSON."""
    from tactful.cli.opening import open_app

    with open_app(config) as app:
        say_json(app.export_recipient(id))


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

    It also tries paused providers, and what was set aside, at once. With no live worker it does the sending itself.
    It exits with 1 if a send failed, or if a message stays failed.
    """
    from tactful.cli import send_report
    from tactful.cli.opening import open_app
    from tactful.engine.calls import resending
    from tactful.model.calls.queries import RetryQuery

    query = RetryQuery.parse({"ids": ids or None, "channel": channel})
    with open_app(config, target) as app:
        retried = resending.retry(app.engine, query.ids, query.channel)
        if as_json:
            say_json({"retried": retried.count} | ({"left": dict(retried.left)} if retried.left else {}))
        elif retried.count:
            say(f"Trying {counted(retried.count, 'message')} again.")
        elif not retried.left:
            say("No failed message matches.")
        for cause, count in retried.left.most_common():
            complain(f"{counted(count, 'message')} left as failed: {cause}")
        sends = not queue and (retried.count or (not ids and app.settings.channels))
        if sends and (result := send_report.send_unless_a_worker_does(app)):
            send_report.report_failures(result)
            send_report.report_waiting(result)
    raise Exit(int(bool(retried.left)))
