"""The text part of an email: its words, their links, and the footer."""

from tactful.content.plain import MOST_ITEMS
from tactful.content.wording import PREFERENCES, UNSUBSCRIBE, Wording
from tactful.model.message import Draft, Message

_AROUND_A_LINK = "()[]<>\"'.,;:!?"


class Email(Message, kw_only=True):
    """The footer is kept apart, so that `body` is the same words as on any other channel."""

    footer: list[tuple[str, str]] = []  # each link's label and URL


def footer_links(draft: Draft, wording: Wording) -> list[tuple[str, str]]:
    links = (PREFERENCES, draft.preferences_url), (UNSUBSCRIBE, draft.unsubscribe_url)
    return [(wording.say(label), url) for label, url in links if url]


def text_part(message: Message) -> str:
    """Who reads only this part has no button, so the items' links follow the words. No link is repeated."""
    text = message.body or message.title
    links = dict.fromkeys(item.link for item in message.items[:MOST_ITEMS] if item.link)
    footer = message.footer if isinstance(message, Email) else []
    words = text.split() if any(link in text for link in links) else []
    shown = {*words, *(word.strip(_AROUND_A_LINK) for word in words)}
    paragraphs = (
        text,
        "\n".join(link for link in links if link not in shown),
        "\n".join(f"{label}: {url}" for label, url in footer if url not in text),
    )
    return "\n\n".join(filter(None, paragraphs))
