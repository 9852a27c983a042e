"""The title and body of a message that has no template."""

from collections.abc import Sequence

from tactful.content.cut import cut_characters, one_line
from tactful.content.wording import AND_MORE, DIGESTS, NEW_ALERTS, Wording
from tactful.model.message import Item

MOST_ITEMS = 100
PUSH_CHARACTERS = 200


def combined_title(count: int, digest: str | None, wording: Wording) -> str:
    alerts = wording.say(NEW_ALERTS, count)
    return wording.say(DIGESTS[digest], alerts=alerts) if digest else alerts


def combined_body(items: Sequence[Item], wording: Wording) -> str:
    entries = [f"{_bullet(item)}\n{item.body}" if item.body else _bullet(item) for item in items[:MOST_ITEMS]]
    if len(items) > MOST_ITEMS:
        entries.append(wording.say(AND_MORE, len(items) - MOST_ITEMS))
    return "\n\n".join(entries)


def push_body(items: Sequence[Item], wording: Wording) -> str:
    """Everything if that fits a lock screen, else the titles, else as much of them as fits."""
    if len(body := combined_body(items, wording)) <= PUSH_CHARACTERS:
        return body
    return cut_characters("\n".join(map(_bullet, items[:MOST_ITEMS])), PUSH_CHARACTERS, "...")


def _bullet(item: Item) -> str:
    return f"• {one_line(item.title)}"
