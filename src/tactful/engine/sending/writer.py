"""Composing with the templates that are stored now."""

import threading
from functools import lru_cache

from tactful.content.compose import Composer
from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.sending import large
from tactful.engine.sending.delivery import Delivery
from tactful.engine.sending.drafts import draft_of
from tactful.engine.sending.links import add_links
from tactful.engine.tokens import Tokens
from tactful.model.message import Message
from tactful.store.tables import events, templates


class Writer:
    def __init__(self, engine: Engine) -> None:
        self._settings = settings = engine.settings
        self._engine = engine
        self.now = engine.now
        self._composer, self._versions = Composer(settings), 0
        self._linked = {name for name, each in settings.channels.items() if each.style == "email"}
        self._tokens = Tokens(engine) if self._linked and settings.server_url else None
        # An event's recipients share one copy, and reading takes thrice its size, so one is read at a time.
        self._files_of = lru_cache(1)(lambda event: engine.read(lambda work: events.attachments(work.tx, event)))
        self._reading_files = threading.Lock()

    def refresh(self, work: UnitOfWork) -> None:
        """Asked at each claim, so a push counts on every node from the moment it commits."""
        if templates.count(work.tx) != self._versions:
            versions = templates.load(work.tx)
            self._composer, self._versions = Composer(self._settings, versions), len(versions)

    def compose(self, delivery: Delivery, with_files: bool) -> Message | None:
        """Blocks to read attachments, or the rest of a partial delivery. `None` if nothing is left of that."""
        if delivery.is_partial:
            self._engine.read(large.complete, delivery)
            if not delivery.job.count:
                return None
        draft = draft_of(delivery, self._settings)
        if with_files and delivery.has_files:
            with self._reading_files:
                draft.attachments = [*self._files_of(delivery.job.entries[0].event.id)]
        if self._tokens and draft.channel in self._linked:
            add_links(draft, delivery.addresses, self._settings, self._tokens)
        return self._composer.compose(draft)
