"""Calls that describe recipients and what they want."""

from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, model_validator

from tactful.model import limits
from tactful.model.calls.base import Call
from tactful.model.names import GroupName, GroupNames, Name, Names, Pattern, RecipientId, RecipientIds
from tactful.model.times import Day, Instant, QuietHours, WallTime, Zone
from tactful.model.words import AnyCase, Cadence, Locale, MarkState, Presence


class SetRecipient(Call):
    do = "set_recipient"
    id: RecipientId
    name: Annotated[str, StringConstraints(max_length=limits.NAME_LENGTH)] | None = None
    locale: Locale | None = None
    timezone: Zone | None = None
    groups: GroupNames | None = None
    addresses: dict[Name, Any] | None = None
    quiet_hours: QuietHours | None = None
    quiet_until: Instant | None = None
    digest_at: WallTime | None = None
    digest_day: Day | None = None


class DeleteRecipient(Call):
    do = "delete_recipient"
    id: RecipientId


class AddAddress(Call):
    do = "add_address"
    id: RecipientId
    channel: Name
    address: Any


class RemoveAddress(AddAddress):
    do = "remove_address"


class SetGroup(Call):
    do = "set_group"
    name: GroupName
    add: RecipientIds = Field(default_factory=list)
    remove: RecipientIds = Field(default_factory=list)


class SetPreference(Call):
    do = "set_preference"
    id: RecipientId
    topic: Pattern | None = None
    thread: Name | None = None
    channel: Name | None = None
    enabled: bool | None = None
    mentions_only: bool | None = None
    digest: Annotated[Cadence, AnyCase] | None = None

    @model_validator(mode="after")
    def _has_one_scope(self) -> Self:
        if self.topic and self.thread:
            raise ValueError("give topic or thread, not both")
        return self


class SetPresence(Call):
    do = "set_presence"
    id: RecipientId
    status: Annotated[Presence, AnyCase]


class Mark(Call):
    do = "mark"
    id: RecipientId
    state: Annotated[MarkState, AnyCase]
    thread: Name | None = None
    topic: Pattern | None = None
    key: Name | None = None
    ids: Names | None = None
