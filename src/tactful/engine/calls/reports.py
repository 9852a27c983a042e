"""Messages and tasks, as callers see them."""

from tactful.engine.core import UnitOfWork
from tactful.model.calls.queries import MessagesQuery
from tactful.model.event import Event
from tactful.model.job import Job, Task
from tactful.model.queue import QueuedMessage
from tactful.model.results import AttemptReport, MessagePage, MessageReport, TaskReport, TaskState
from tactful.model.times import as_datetime, optional_time
from tactful.store.reports import history
from tactful.store.tables import tasks

_TASK_STATES: dict[str, TaskState] = {
    "waiting": "waiting",
    "sending": "running",
    "sent": "done",
    "failed": "failed",
}


def list_messages(work: UnitOfWork, query: MessagesQuery) -> MessagePage:
    found = history.page(work.tx, query)
    shown = found[: query.limit]
    firsts = history.first_events(work.tx, [each.id for each in shown])
    cursor = str(shown[-1].id) if len(found) > query.limit else None
    return MessagePage([_message_report(each, firsts.get(each.id)) for each in shown], cursor)


def get_task(work: UnitOfWork, id: str) -> TaskReport | None:
    task = tasks.get(work.tx, id)
    return task_report(task) if task else None


def attempts_of(job: Job) -> list[AttemptReport]:
    return [AttemptReport(as_datetime(each.at), each.status, each.address, each.detail) for each in job.log]


def _message_report(message: QueuedMessage, first: Event | None) -> MessageReport:
    return MessageReport(
        id=message.public_id,
        recipient=message.recipient,
        channel=message.channel,
        state="waiting" if message.state == "queued" else message.state,
        hold=message.hold,
        count=message.count,
        title=first.title if first else "",
        event=first.id if first else None,
        created_at=as_datetime(message.created_at),
        due=None if message.state == "sending" else optional_time(message.due),
        finished_at=optional_time(message.finished_at),
        template=message.template,
        attempts=attempts_of(message),
    )


def task_report(task: Task) -> TaskReport:
    return TaskReport(
        id=task.id,
        kind=task.kind,
        key=task.key,
        state=_TASK_STATES[task.state],
        data=task.data,
        result=task.result,
        error=task.log[-1].detail if task.log and task.state != "sent" else None,
        created_at=as_datetime(task.created_at),
        due=optional_time(task.due) if task.state == "waiting" else None,
        finished_at=optional_time(task.finished_at),
        attempts=attempts_of(task),
    )
