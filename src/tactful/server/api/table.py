"""Every operation under `/v1`. Fields and checks are those of the Python calls."""

from tactful.app.calls import Tactful
from tactful.model import calls, results
from tactful.model.calls import queries
from tactful.server.api import runs
from tactful.server.api.operation import Operation
from tactful.server.api.runs import asked, performed
from tactful.server.live.stream import EventStream, StreamQuery

_EVENTS = [
    Operation(
        "notify",
        "POST /events",
        "Say what happened and to whom. An array of events is all or nothing, and gives an array.",
        calls.Notify,
        runs.notify,
        results.Receipt | list[results.Receipt],
        accepts=True,
        example={"topic": "invoice.paid", "to": "ada", "title": "Invoice 42 was paid", "key": "42"},
    ),
    Operation(
        "explain",
        "GET /events/{event_id}",
        "What happened or will happen to an event, per recipient and channel, and which rule decided.",
        queries.ExplainQuery,
        asked(Tactful.explain),
        results.Explanation,
    ),
    Operation(
        "notify_new",
        "POST /feeds/{feed}",
        "Announce the items beyond a feed's watermark. The first call only sets the watermark.",
        calls.NotifyNew,
        performed(),
        results.FeedResult,
        accepts=True,
        example={"to": "ada", "items": [{"position": "2027-01-04", "key": "v2", "title": "Version 2 is out"}]},
    ),
    Operation(
        "cancel",
        "POST /cancel",
        "Withdraw an event, for everyone or for some.",
        calls.Cancel,
        performed(runs.Cancelled),
        runs.Cancelled,
        example={"topic": "invoice.paid", "key": "42"},
    ),
    Operation(
        "flush",
        "POST /flush",
        "Make due now what waits only for a batch or for presence.",
        calls.Flush,
        performed(),
        example={"to": "ada"},
    ),
]

_RECIPIENTS = [
    Operation(
        "set_recipient",
        "PATCH /recipients/{id}",
        "Create a recipient, or change the fields given; null clears one. "
        "A token may set only the zone, quiet hours, pause, digest time and Web Push subscriptions.",
        calls.SetRecipient,
        performed(),
        audience="own",
        example={"timezone": "Europe/London", "quiet_hours": "22:00-08:00"},
    ),
    Operation(
        "get_recipient",
        "GET /recipients/{id}",
        "A recipient's profile, groups and addresses.",
        queries.About,
        asked(Tactful.get_recipient),
        results.Profile,
    ),
    Operation(
        "delete_recipient",
        "DELETE /recipients/{id}",
        "Erase all that is stored about a recipient.",
        calls.DeleteRecipient,
        performed(),
    ),
    Operation(
        "add_address",
        "POST /recipients/{id}/addresses",
        "Add an address or a device. A token may add only Web Push subscriptions.",
        calls.AddAddress,
        performed(),
        audience="own",
        example={"channel": "email", "address": "ada@acme.example"},
    ),
    Operation(
        "remove_address",
        "DELETE /recipients/{id}/addresses",
        "Remove an address or a device. A token may remove only Web Push subscriptions.",
        calls.RemoveAddress,
        performed(),
        audience="own",
        example={"channel": "email", "address": "ada@acme.example"},
    ),
    Operation(
        "set_group",
        "PATCH /groups/{name}",
        "Add members to a group, or remove some.",
        calls.SetGroup,
        performed(),
        example={"add": ["ada", "bob"]},
    ),
    Operation(
        "set_preference",
        "PATCH /recipients/{id}/preferences",
        "Change one rule, which a topic or a thread, and a channel, pick out.",
        calls.SetPreference,
        performed(),
        audience="own",
        example={"topic": "invoice.*", "channel": "email", "digest": "daily"},
    ),
    Operation(
        "get_preferences",
        "GET /recipients/{id}/preferences",
        "The rules that a recipient has set.",
        queries.About,
        asked(Tactful.get_preferences),
        list[results.Preference],
        audience="own",
    ),
    Operation(
        "set_presence",
        "PUT /recipients/{id}/presence",
        "Say whether a recipient is in the app. Repeating a status costs no write.",
        calls.SetPresence,
        performed(),
        audience="own",
        example={"status": "busy"},
    ),
    Operation(
        "waiting",
        "GET /recipients/{id}/waiting",
        "The messages that a recipient will get if nothing changes, soonest first.",
        queries.About,
        asked(Tactful.waiting),
        list[results.WaitingMessage],
    ),
    Operation(
        "token",
        "POST /recipients/{id}/token",
        "Make an expiring token for a recipient's own inbox and settings.",
        queries.TokenQuery,
        asked(Tactful.token, runs.Token),
        runs.Token,
        example={"expires_in": "8h"},
    ),
]

_INBOX = [
    Operation(
        "inbox",
        "GET /recipients/{id}/inbox",
        "A page of notifications, newest first, and the unread count.",
        queries.InboxQuery,
        asked(Tactful.inbox),
        results.InboxPage,
        audience="own",
    ),
    Operation(
        "mark",
        "POST /recipients/{id}/mark",
        "Mark all of a recipient's notifications, or those named. What is read is no longer sent.",
        calls.Mark,
        performed(runs.Count),
        runs.Count,
        audience="own",
        example={"state": "read", "topic": "invoice.*"},
    ),
    Operation(
        "stream",
        "GET /recipients/{id}/stream",
        "Follow an inbox as server-sent events, after a cursor or Last-Event-ID. With a tab, it counts as presence.",
        StreamQuery,
        runs.stream,
        EventStream,
        audience="own",
    ),
    Operation(
        "show_tab",
        "PUT /recipients/{id}/tabs/{tab}",
        "Say whether the page behind an open stream is visible.",
        runs.ShowTab,
        runs.show_tab,
        audience="own",
        example={"visible": False},
    ),
    Operation(
        "me",
        "GET /me",
        "Whose token this is, the labels of topics, and the key for Web Push.",
        runs.Nothing,
        runs.me,
        runs.Me,
        audience="token",
    ),
]

_WORK = [
    Operation(
        "messages",
        "GET /messages",
        "The message log, newest first.",
        queries.MessagesQuery,
        asked(Tactful.messages),
        results.MessagePage,
    ),
    Operation(
        "retry",
        "POST /messages/retry",
        "Resend failed messages: those named, those of a channel, or all.",
        queries.RetryQuery,
        asked(Tactful.retry, runs.Count),
        runs.Count,
        example={"channel": "email"},
    ),
    Operation(
        "submit",
        "POST /tasks",
        "Request a task, which a worker that knows its kind will run.",
        calls.Submit,
        performed(),
        results.Receipt,
        accepts=True,
        example={"kind": "export", "data": {"month": "2027-01"}},
    ),
    Operation(
        "get_task",
        "GET /tasks/{id}",
        "A task's state, result and attempts.",
        queries.Lookup,
        asked(Tactful.get_task),
        results.TaskReport,
    ),
]

SECTIONS = {"Events": _EVENTS, "Recipients": _RECIPIENTS, "Inbox": _INBOX, "Messages and tasks": _WORK}
OPERATIONS = [operation for section in SECTIONS.values() for operation in section]
