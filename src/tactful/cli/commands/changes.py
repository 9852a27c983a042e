"""`cancel`, `update` and `acknowledge`: what can be done to an event once it is accepted."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Typer

from tactful.cli.options import Config, Json, examples, given, option
from tactful.cli.output import say, say_json
from tactful.model.errors import NotFound

commands = Typer()

Topic = Annotated[str, Argument(metavar="TOPIC", help="The event's topic. That of `send` defaults to general.")]
Key = Annotated[str, Argument(metavar="KEY", help="The key that it was sent with.")]
Tenant = Annotated[str | None, option("ID", "The event's tenant, if it has one.", "--tenant")]

_CLEARABLE = ("title", "body", "link", "data", "actions", "expires_at", "send_at")


@commands.command(epilog=examples("tactful cancel reminder 42", 'tactful cancel "*" --tenant acme --to ada'))
def cancel(
    topic: Annotated[str, Argument(metavar="TOPIC", help="A topic, or a pattern such as 'order.*'.")],
    key: Annotated[str | None, Argument(metavar="KEY", help="Only the event with this key.")] = None,
    thread: Annotated[str | None, option("NAME", "Only the events of this thread.")] = None,
    to: Annotated[list[str] | None, option("ID", "Only for this recipient or group:NAME. Repeatable.")] = None,
    tenant: Tenant = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Withdraw events from inboxes and unsent messages.

    It needs a key, a --thread, or both --tenant and --to. It exits with 1 if there is no such event.
    """
    _perform("cancel", "cancelled", given(topic=topic, key=key, thread=thread, to=to, tenant=tenant), as_json, config)


@commands.command(
    epilog=examples('tactful update comment 7 --body "The edited text"', "tactful update reminder 42 --send-at +1d")
)
def update(
    topic: Topic,
    key: Key,
    title: Annotated[str | None, option("TEXT", "The new title.")] = None,
    body: Annotated[str | None, option("TEXT", "The new body; - is standard input.")] = None,
    link: Annotated[str | None, option("URL", "Where a click leads.")] = None,
    data: Annotated[str | None, option("JSON", "An object that replaces the event's data.")] = None,
    action: Annotated[list[str] | None, option("LABEL=LINK", "Up to three, which replace its buttons.")] = None,
    send_at: Annotated[str | None, option("TIME", "If its own is still ahead: 2027-01-04T09:00Z, or +2h.")] = None,
    expires_at: Annotated[str | None, option("TIME", "Not after this. +1d counts from now.")] = None,
    clear: Annotated[list[str] | None, option("FIELD", "Clear a field, such as link. Repeatable.")] = None,
    tenant: Tenant = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Change an event, and interrupt nobody again.

    It exits with 1 if there is no such event.
    """
    from tactful.cli import event_options
    from tactful.cli.files.objects import json_object

    changes = given(
        title=title,
        body=event_options.body(body),
        link=link,
        data=None if data is None else json_object(data, field="--data"),
        actions=action and event_options.actions(action),
        send_at=event_options.instant(send_at, "--send-at"),
        expires_at=event_options.instant(expires_at, "--expires-at"),
    )
    for field in dict.fromkeys(each.replace("-", "_") for each in clear or ()):
        if field not in _CLEARABLE or field in changes:
            raise BadParameter(f"takes one of {', '.join(_CLEARABLE)} that gets no new value", param_hint="--clear")
        changes[field] = None
    if not changes:
        raise BadParameter("say what changes, such as with --title or --body")
    _perform("update", "updated", given(topic=topic, key=key, tenant=tenant) | changes, as_json, config)


@commands.command(epilog=examples("tactful acknowledge alert.disk db1 --by ada"))
def acknowledge(
    topic: Topic,
    key: Key,
    by: Annotated[str | None, option("ID", "Who takes care of it.")] = None,
    tenant: Tenant = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """End an event's escalation, and drop what is unsent.

    It exits with 1 if there is no such event.
    """
    _perform("acknowledge", "acknowledged", given(topic=topic, key=key, by=by, tenant=tenant), as_json, config)


def _perform(do: str, done: str, fields: dict[str, object], as_json: bool, config: Path | None) -> None:
    from tactful.cli.opening import open_app
    from tactful.model.calls import parse_call
    from tactful.model.input import shown

    call = parse_call({"do": do} | fields)
    with open_app(config) as app:
        found = bool(app.perform(call))
    if as_json:
        say_json({done: found})
        raise Exit(int(not found))
    if not found:
        names = ("topic", "key", "thread", "tenant", "to")
        sought = ", ".join(f"{name} {shown(fields[name])}" for name in names if name in fields)
        raise NotFound(f"no event has the {sought}" + ("" if "tenant" in fields else "; a tenant's needs --tenant"))
    say(f"{done.capitalize()}.")
