"""The stored templates, and which of them words a message. Jinja is loaded only once one does."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from tactful.config.settings import Settings
from tactful.content.plain import MOST_ITEMS
from tactful.content.templates.files import Choice, TemplateFailed, Words, choose, widening_names
from tactful.content.wording import Wordings
from tactful.model.message import Draft, Item, Message, TemplateVersion

if TYPE_CHECKING:
    from tactful.content.templates.render import Renderer

_RECORDED = re.compile(r"([^@]+)@([0-9]+)(?:, |$)")


class Found(NamedTuple):
    label: str  # "name@3"
    renderer: "Renderer"
    choice: Choice


class Library:
    def __init__(self, settings: Settings, versions: Iterable[TemplateVersion], wordings: Wordings) -> None:
        self._settings = settings
        self._wordings = wordings
        self._versions: dict[str, dict[int, TemplateVersion]] = {}
        for each in versions:
            self._versions.setdefault(each.name, {})[each.version] = each
        self._renderers: dict[str, Renderer] = {}
        self._find = lru_cache(maxsize=4096)(self._look_up)

    def word_message(self, draft: Draft, message: Message, style: str) -> Words | None:
        """The words for the whole message, if a template suits it. Records the version on the message."""
        items = draft.items
        kind = "digest" if draft.digest else "batch" if len(items) > 1 else None
        topics = tuple(dict.fromkeys(item.topic for item in items)) if kind else (items[0].topic,)
        if not (found := self._find(topics, draft.channel, kind, message.locale, style, draft.template)):
            return None
        words = self._render(found, draft, message, style)
        message.template = found.label
        return words

    def word_items(self, draft: Draft, message: Message, style: str) -> list[Item]:
        """For a list with no template of its own: items that came without text get it from theirs."""
        items, used = list(draft.items), set()
        for position, item in enumerate(items[:MOST_ITEMS]):
            if item.title != item.topic or item.body:
                continue
            if found := self._find((item.topic,), draft.channel, None, message.locale, style, draft.template):
                alone = replace(message, link=item.link or self._settings.app_url, severity=item.severity)
                words = self._render(found, replace(draft, items=[item], digest=None), alone, style)
                items[position] = replace(item, title=words.title, body=words.text)
                used.add(found.label)
        message.template = ", ".join(sorted(used)) or None
        return items

    def _render(self, found: Found, draft: Draft, message: Message, style: str) -> Words:
        wording = self._wordings.get(message.locale)
        return found.renderer.render(found.choice, draft, message, wording, is_email=style == "email")

    def _look_up(
        self,
        topics: tuple[str, ...],
        channel: str,
        kind: str | None,
        locale: str,
        style: str,
        used: str | None,
    ) -> Found | None:
        """The first template that all the topics share and that has a suitable file."""
        earlier = {name: int(version) for name, version in _RECORDED.findall(used or "")}
        first, *others = (self._candidates(topic, channel, earlier) for topic in topics)
        shared = [each for each in first if all(each in candidates for candidates in others)]
        for name, number in sorted(shared, key=lambda each: each[0] not in earlier):
            version = self._versions[name][number]
            if choice := choose(version.files, channel, kind, (locale, self._settings.locale), style == "email"):
                return Found(label := f"{name}@{number}", self._renderer(label, version), choice)
        return None

    def _candidates(self, topic: str, channel: str, earlier: dict[str, int]) -> list[tuple[str, int]]:
        named = self._settings.topics.get(topic, channel).template
        name, _, pin = named.partition("@") if named else (topic, "", "")
        pins = ({name: int(pin)} if pin else {}) | earlier
        candidates = []
        for each in widening_names(name):
            versions = self._versions.get(each, {})
            if (number := pins.get(each, max(versions, default=0))) in versions:
                candidates.append((each, number))
            elif each in pins or each == named:
                missing = f"{each}@{number}" if each in pins else each
                raise TemplateFailed(f"template {missing} is not stored; see `tactful templates list`")
        return candidates

    def _renderer(self, label: str, version: TemplateVersion) -> "Renderer":
        from tactful.content.templates.render import Renderer

        if label not in self._renderers:
            self._renderers[label] = Renderer(self._settings, label, version.files)
        return self._renderers[label]
