"""Keeping text from becoming a mention in a service that offers no switch for that."""

import re

_ZERO_WIDTH_SPACE = "\u200b"
# Discord finds its two words even inside a URL or another word, and Matrix and Mattermost find theirs after a slash.
_IN_A_URL = re.compile(r"@(?=everyone|here|(?:all|room|channel)\b)", re.IGNORECASE)
_URL_OR_MENTION = re.compile(
    r"""(?P<url>https?://[^\s<>]+)
    | <(?=[@!]|at[\s>]|users/)     # Slack and Discord, Teams and Lark, Google Chat
    | (?<![a-z0-9])@(?=[\w*&"])    # a name, and Zulip's @**all**, but not the @ of an email address
    | @(?=(?:everyone|here)\b)""",
    re.IGNORECASE | re.VERBOSE,
)


def without_mentions(text: str) -> str:
    """Text that reads the same, with URLs that lead to the same place."""
    return _URL_OR_MENTION.sub(
        lambda found: _IN_A_URL.sub("%40", found[0]) if found["url"] else found[0] + _ZERO_WIDTH_SPACE, text
    )
