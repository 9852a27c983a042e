"""From a draft to the message that a channel sends."""

from collections.abc import Iterable, Sequence

from tactful.config.settings import Settings
from tactful.content import email, plain
from tactful.content.email_text import Email, footer_links
from tactful.content.templates.files import TemplateFailed, Words
from tactful.content.templates.library import Library
from tactful.content.wording import Wordings
from tactful.model.errors import ComposeError
from tactful.model.message import Draft, Item, Message, TemplateVersion

_SEVERITY_RANK = {"info": 0, "warning": 1, "critical": 2}


class Composer:
    """Make one and keep it, for it compiles each template once. Raises `ConfigError` for a bad catalogue."""

    def __init__(self, settings: Settings, versions: Iterable[TemplateVersion] = ()) -> None:
        self._settings = settings
        self._styles = {name: channel.style for name, channel in settings.channels.items()}
        self._wordings = Wordings(settings.locales, settings.locale)
        self._library = Library(settings, versions, self._wordings)

    def compose(self, draft: Draft) -> Message:
        """Raises `ComposeError` if the template fails and the events have no text to fall back to."""
        style = self._styles.get(draft.channel, "text")
        message = self._envelope(draft, Email if style == "email" else Message)
        items, words = draft.items, None
        try:
            words = self._library.word_message(draft, message, style)
            if words is None and (len(items) > 1 or draft.digest):
                items = self._library.word_items(draft, message, style)
        except TemplateFailed as failure:
            if not draft.has_own_text:
                raise ComposeError(str(failure)) from None
            message.note = f"{failure}; the plain message was used"

        is_list = words is None and (len(items) > 1 or draft.digest is not None)
        if words:
            message.title, message.body = words.title, words.text
        elif is_list:
            wording = self._wordings.get(message.locale)
            message.title = plain.combined_title(len(items), draft.digest, wording)
            message.body = (plain.push_body if style == "push" else plain.combined_body)(items, wording)
        if isinstance(message, Email):
            self._finish_email(draft, message, words, items if is_list else None)
        return message

    def _envelope(self, draft: Draft, kind: type[Message]) -> Message:
        """The message with its first item's words."""
        first = draft.items[0]
        link, severity = first.link, first.severity
        if len(draft.items) > 1:
            link = link if all(item.link == link for item in draft.items) else None
            severity = max((item.severity for item in draft.items), key=_SEVERITY_RANK.__getitem__)
        return kind(
            id=draft.id,
            recipient=draft.recipient.id,
            channel=draft.channel,
            title=first.title,
            body=first.body or "",
            link=link or self._settings.app_url,
            items=draft.items,
            time=draft.time,
            severity=severity,
            locale=draft.recipient.locale or self._settings.locale,
            sender=draft.sender,
            reply_to=draft.reply_to,
            attachments=draft.attachments,
            expires_at=draft.expires_at,
            unread=draft.unread,
            unsubscribe_url=draft.unsubscribe_url,
        )

    def _finish_email(self, draft: Draft, message: Email, words: Words | None, listed: Sequence[Item] | None) -> None:
        wording = self._wordings.get(message.locale)
        message.footer = footer_links(draft, wording)
        if words and words.html:
            message.html = email.around_template(words.html, message, wording)
        elif listed:
            content = email.several_items(message, listed, wording, self._label if draft.digest else None)
            message.html = email.framed(content, message, wording)
        else:
            message.html = email.framed(email.one_item(message, wording), message, wording)

    def _label(self, topic: str) -> str:
        return self._settings.topics.get(topic).label or topic
