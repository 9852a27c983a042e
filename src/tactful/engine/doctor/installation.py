"""The checks that need no provider: configuration, database, workers, messages and templates."""

from collections.abc import Iterator
from importlib.util import find_spec

from tactful.config.settings import Settings
from tactful.content.compose import Composer
from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.doctor.finding import Finding
from tactful.engine.templates import find, newest, unpushed
from tactful.model.errors import ConfigError, InvalidInput, NotFound
from tactful.store.reports import backlog, message_log
from tactful.store.tables.workers import SILENCE_UNTIL_DEAD, seen_since

_LATE = 60.0


def configuration(settings: Settings) -> Iterator[Finding]:
    source = str(settings.file or "no file, so the environment is used")
    if settings.broken:
        yield Finding("config", "fault", settings.broken, "mend that variable; notifications wait until then")
    elif not settings.channels:
        remedy = "add a [channels.NAME] table" if settings.file else "run `tactful init`, or set NOTIFY_WEBHOOK_URL"
        yield Finding("config", "warning", f"{source}; no channel is set up, and only the inbox is filled", remedy)
    else:
        yield Finding("config", "ok", source)
    if settings.amqp and not find_spec("aio_pika"):
        yield Finding("broker", "fault", "[amqp] needs an extra", "pip install 'tactful[amqp]'")
    try:
        Composer(settings)
    except ConfigError as error:
        yield Finding("locales", "fault", str(error), "mend the catalogue; no worker starts until then")


def database(engine: Engine) -> Iterator[Finding]:
    engine.write(lambda work: None)  # takes the write lock, so a read-only file shows
    url = engine.settings.database
    is_file = url.startswith("sqlite:///")  # the other kind of URL may hold a password
    yield Finding("database", "ok", f"SQLite, {url.removeprefix('sqlite:///')}" if is_file else "PostgreSQL")


def workers(work: UnitOfWork) -> Iterator[Finding]:
    alive = seen_since(work.tx, work.now - SILENCE_UNTIL_DEAD)
    if delivering := sum(each.delivers for each in alive):
        yield Finding("workers", "ok", f"{delivering} running")
    else:
        text = "none is running, so only `tactful send` and inline programs send"
        yield Finding("workers", "warning", text, "run `tactful worker` or `tactful serve`")
    known = {kind for each in alive for kind in each.tasks.split(",")}
    for kind, count in sorted(backlog.waiting_tasks(work.tx).items()):
        if kind not in known:
            text = f"{count:,} of the kind {kind} waiting, which no running worker knows"
            yield Finding("tasks", "warning", text, "run `tactful worker --app module:app`")


def messages(work: UnitOfWork) -> Iterator[Finding]:
    waiting = message_log.waiting_by_channel(work.tx)
    measured = backlog.measure(work.tx, list(work.settings.channels), work.now)
    if measured.failed:
        remedy = "`tactful messages --state failed` says why, and `tactful retry` sends them again"
        yield Finding("messages", "warning", f"{measured.failed:,} failed", remedy)
    else:
        yield Finding("messages", "ok", f"{sum(waiting.values()):,} waiting, none failed")
    for name in sorted(waiting.keys() - work.settings.channels.keys()):
        text = f"{waiting[name]:,} waiting on the channel {name}, which is no longer configured"
        yield Finding("messages", "fault", text, f"put [channels.{name}] back until they have left")
    for name, channel in measured.channels.items():
        if channel.late_by > _LATE:
            text = f"{channel.due:,} due on {name}, the oldest since {channel.late_by / 60:,.0f} min"
            yield Finding("messages", "warning", text, "run more workers, or check the channel's rate and provider")


def templates(engine: Engine) -> Iterator[Finding]:
    try:
        if names := unpushed(engine):
            yield Finding("templates", "warning", f"not pushed: {', '.join(names)}", "run `tactful templates push`")
        else:
            yield Finding("templates", "ok", f"{len(engine.read(newest)):,} stored, nothing to push")
    except InvalidInput as error:
        yield Finding("templates", "fault", str(error), "mend the file, and run `tactful templates push`")
    for pattern, table in engine.settings.topics.tables.items():
        for named in sorted({each.template for each in (table, *table.via.values()) if each.template}):
            name, _, pin = named.partition("@")
            try:
                engine.read(find, name, int(pin) if pin else None)
            except NotFound as error:
                remedy = "push it, or name one from `tactful templates list`"
                yield Finding("templates", "fault", f'topics."{pattern}" uses {named}, but {error}', remedy)
