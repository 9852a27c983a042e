"""A recipient as stored, and as the rules see them."""

from typing import Any

from msgspec import Struct

from tactful.model.times import DayName
from tactful.model.words import Cadence, Presence

# Text for most channels; an object for those that need more, such as a push subscription.
Address = str | dict[str, Any]

ANY_CHANNEL = ""


class Rule(Struct, omit_defaults=True):
    enabled: bool | None = None
    mentions_only: bool | None = None
    digest: Cadence | None = None


class Recipient(Struct, omit_defaults=True):
    """An id that nobody has described is a recipient with every default."""

    id: str
    name: str | None = None
    locale: str | None = None
    timezone: str | None = None
    quiet_hours: str | None = None
    quiet_until: float | None = None
    digest_at: str | None = None
    digest_day: DayName | None = None
    addresses: dict[str, list[Address]] = {}
    # Per channel, the identities of addresses that their provider declared gone.
    gone: dict[str, list[str]] = {}
    # By thread or pattern, then by channel or ANY_CHANNEL.
    thread_rules: dict[str, dict[str, Rule]] = {}
    topic_rules: dict[str, dict[str, Rule]] = {}
    presence: Presence = "offline"
    presence_since: float = 0.0
    # By "channel cadence".
    last_digests: dict[str, float] = {}
