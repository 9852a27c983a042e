"""`Tactful`: the vocabulary as Python calls."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any, Unpack, cast

from tactful.app.runtime import Runtime
from tactful.engine import explain
from tactful.engine.calls import control, inbox, intake, people, preferences, reports
from tactful.model import calls
from tactful.model.calls import queries
from tactful.model.calls.events import parse_events
from tactful.model.calls.keywords import (
    EventKeywords,
    ExplainKeywords,
    FeedKeywords,
    Id,
    Ids,
    InboxKeywords,
    MarkKeywords,
    MessagesKeywords,
    PreferenceKeywords,
    RecipientKeywords,
)
from tactful.model.errors import ConfigError, StorageError
from tactful.model.results import (
    Explanation,
    FeedResult,
    InboxPage,
    MessagePage,
    Preference,
    Profile,
    Receipt,
    TaskReport,
    WaitingMessage,
)
from tactful.model.words import MarkState, Presence

log = logging.getLogger("tactful")


class Tactful(Runtime):
    """Says what happened and to whom. One instance serves all threads, and survives a fork."""

    def notify(self, topic: str, *, connection: object = None, **fields: Unpack[EventKeywords]) -> Receipt:
        """Stores an event durably. With `connection`, in that transaction, which the caller commits."""
        call = calls.Notify.parse({"topic": topic, **fields})
        if connection is None:
            return cast(Receipt, self.perform(call))
        receipt = intake.notify(self.engine, call, connection)
        self._warn_if_no_worker(connection)
        return receipt

    def notify_many(self, events: Iterable[Mapping[str, Any]], *, connection: object = None) -> list[Receipt]:
        """Stores up to 10,000 events, all or nothing."""
        parsed = parse_events(events)
        if connection is None:
            return cast(list[Receipt], self.perform(calls.NotifyMany.model_construct(events=parsed)))
        receipts = intake.notify_many(self.engine, parsed, connection)
        self._warn_if_no_worker(connection)
        return receipts

    def notify_new(self, feed: str, items: Iterable[Mapping[str, Any]], **fields: Unpack[FeedKeywords]) -> FeedResult:
        """Announces the items beyond the feed's watermark. Trouble with storage is in the result, not raised."""
        try:
            return cast(FeedResult, self.perform(calls.NotifyNew.parse({"feed": feed, "items": items, **fields})))
        except (StorageError, ConfigError) as error:
            log.error("feed %r was not checked; the next poll catches up: %s", feed, error)
            return FeedResult(error=str(error))

    def cancel(self, topic: str, key: Id, *, to: Ids | None = None) -> bool:
        """Withdraws an event, for everyone or for some. Returns whether there was one."""
        return bool(self.perform(calls.Cancel.parse({"topic": topic, "key": key, "to": to})))

    def flush(self, to: Ids | None = None) -> None:
        """Makes due now what waits only for a batch or for presence."""
        self.perform(calls.Flush.parse({"to": to}))

    def explain(self, event_id: str, **fields: Unpack[ExplainKeywords]) -> Explanation:
        """Per recipient and channel: what happened or will happen, when, and which rule decided."""
        return self.engine.read(explain.explain, queries.ExplainQuery.parse({"event_id": event_id, **fields}))

    def waiting(self, id: Id) -> list[WaitingMessage]:
        """The messages that a recipient will get if nothing changes, soonest first."""
        return self.engine.read(explain.waiting, _person(id))

    def set_recipient(self, id: Id, **fields: Unpack[RecipientKeywords]) -> None:
        """Creates a recipient, or changes the fields given. `None` clears one."""
        self.perform(calls.SetRecipient.parse({"id": id, **fields}))

    def get_recipient(self, id: Id) -> Profile | None:
        return self.engine.read(people.get_recipient, _person(id))

    def delete_recipient(self, id: Id) -> None:
        """Erases their profile, inbox and messages, and the events that were for them alone."""
        self.perform(calls.DeleteRecipient.parse({"id": id}))

    def add_address(self, id: Id, channel: str, address: object) -> None:
        self.perform(calls.AddAddress.parse({"id": id, "channel": channel, "address": address}))

    def remove_address(self, id: Id, channel: str, address: object) -> None:
        self.perform(calls.RemoveAddress.parse({"id": id, "channel": channel, "address": address}))

    def set_group(self, name: Id, *, add: Ids = (), remove: Ids = ()) -> None:
        self.perform(calls.SetGroup.parse({"name": name, "add": add, "remove": remove}))

    def set_preference(self, id: Id, **fields: Unpack[PreferenceKeywords]) -> None:
        """Changes the fields given in one rule, which `topic` or `thread`, and `channel`, pick out."""
        self.perform(calls.SetPreference.parse({"id": id, **fields}))

    def get_preferences(self, id: Id) -> list[Preference]:
        return self.engine.read(preferences.get_preferences, _person(id))

    def set_presence(self, id: Id, status: Presence) -> None:
        self.perform(calls.SetPresence.parse({"id": id, "status": status}))

    def mark(self, id: Id, state: MarkState, **fields: Unpack[MarkKeywords]) -> int:
        """Marks all of a recipient's notifications, or those named. Returns how many changed."""
        return int(self.perform(calls.Mark.parse({"id": id, "state": state, **fields})))

    def inbox(self, id: Id, **fields: Unpack[InboxKeywords]) -> InboxPage:
        return inbox.inbox(self.engine, queries.InboxQuery.parse({"id": id, **fields}))

    def token(self, id: Id, *, expires_in: float | str = "24h") -> str:
        """A bearer token for that recipient's own inbox and settings."""
        from tactful.engine.tokens import Tokens

        query = queries.TokenQuery.parse({"id": id, "expires_in": expires_in})
        return Tokens(self.engine).sign("recipient", query.id, query.expires_in)

    def messages(self, **fields: Unpack[MessagesKeywords]) -> MessagePage:
        """The message log, newest first."""
        return self.engine.read(reports.list_messages, queries.MessagesQuery.parse(fields))

    def retry(self, ids: Ids | None = None, *, channel: str | None = None) -> int:
        """Resends failed messages: those named, or all. Returns how many."""
        query = queries.RetryQuery.parse({"ids": ids, "channel": channel})
        count = control.retry(self.engine, query.ids, query.channel)
        self._after_call(announced=False)
        return count

    def submit(self, kind: str, data: object = None, *, key: Id | None = None) -> Receipt:
        """Stores a request for a task, which a worker that knows the kind will run."""
        return cast(Receipt, self.perform(calls.Submit.parse({"kind": kind, "data": data, "key": key})))

    def get_task(self, id: str) -> TaskReport | None:
        return self.engine.read(reports.get_task, queries.Lookup.parse({"id": id}).id)


def _person(id: Id) -> str:
    return queries.About.parse({"id": id}).id
