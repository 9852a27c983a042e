"""The signed links at the foot of an email."""

from tactful.config.settings import Settings
from tactful.engine.tokens import PREFERENCES_LINK_LIFE, Tokens
from tactful.model.message import Draft
from tactful.model.names import OWNER
from tactful.model.recipient import Address

_MOST_PATTERNS_IN_A_LINK = 3


def add_links(draft: Draft, topics: set[str], addresses: list[Address], settings: Settings, tokens: Tokens) -> None:
    """The preferences link and, unless the email is mandatory, the one that unsubscribes."""
    id = draft.recipient.id
    own = draft.recipient.addresses.get(draft.channel, [])
    if id == OWNER:
        own = own + settings.owner_addresses.get(draft.channel, [])
    # An event's stand-in address may be a stranger's, as when one that is to be confirmed was mistyped.
    if all(address in own for address in addresses):
        token = tokens.sign("preferences", id, PREFERENCES_LINK_LIFE)
        draft.preferences_url = f"{settings.server_url}/preferences/{token}"
    if any(settings.topics.get(topic, draft.channel).mandatory for topic in topics):
        return
    patterns = sorted(set(map(settings.topics.labelled, topics)))  # so that the preferences page shows the change
    if draft.digest or len(patterns) > _MOST_PATTERNS_IN_A_LINK:
        patterns = ["*"]
    token = tokens.sign("unsubscribe", [id, draft.channel, patterns], None)
    draft.unsubscribe_url = f"{settings.server_url}/unsubscribe/{token}"
