"""The title and body of a list that has no template."""

from tactful.content.cut import cut_characters, one_line
from tactful.content.wording import AND_MORE, DIGESTS, NEW_ALERTS, Wording
from tactful.model.item import Item

MOST_ITEMS = 100
PUSH_CHARACTERS = 200


def combined_title(count: int, digest: str | None, wording: Wording) -> str:
    alerts = wording.say(NEW_ALERTS, count)
    return wording.say(DIGESTS[digest], alerts=alerts) if digest else alerts


def combined_body(shown: list[Item], count: int, wording: Wording) -> str:
    lines = []
    for item in shown:
        lines += [*filter(None, [headline(item, wording), item.body]), ""]
    if count > len(shown):
        lines += [wording.say(AND_MORE, count - len(shown)), ""]
    return "\n".join(lines[:-1])


def push_body(shown: list[Item], count: int, wording: Wording) -> str:
    """Everything if that fits a lock screen, else the titles, else as much of them as fits."""
    if len(body := combined_body(shown, count, wording)) <= PUSH_CHARACTERS:
        return body
    return cut_characters("\n".join(headline(item, wording) for item in shown), PUSH_CHARACTERS, "...")


def headline(item: Item, wording: Wording) -> str:
    return f"{wording.bullet} {one_line(item.title)}"
