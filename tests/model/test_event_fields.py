"""The classes that repeat an event's fields agree."""

from typing import get_type_hints

from tactful.model.calls.events import EventKeywords, Notify
from tactful.model.item import InboxItem, Item


def test_every_field_of_notify_is_a_keyword():
    assert {"topic", *EventKeywords.__annotations__} == set(Notify.model_fields)


def test_an_inbox_item_has_every_field_of_a_message_item():
    assert get_type_hints(Item).items() <= get_type_hints(InboxItem).items()
