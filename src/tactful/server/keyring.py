"""Recognising API keys."""

import hmac
import time

from tactful.engine.calls import keys
from tactful.engine.core import Engine
from tactful.store.tables.keys import Key

OWN_KEY_NAME = ""  # which no stored key can have
TRUSTED_FOR = 2.0  # seconds, after which a stored key is looked up again in case it was revoked


class Keyring:
    """The keys that a server takes: its own, which allows everything, and those that `tactful keys` stored."""

    def __init__(self, engine: Engine, own_secret: str) -> None:
        self._engine = engine
        self.own = Key(OWN_KEY_NAME, keys.hash_of(own_secret), "admin", ("*",), 0.0)
        self._own_secret = own_secret.encode()
        self._recent: dict[str, tuple[Key, float]] = {}

    def known(self, secret: str) -> Key | None:
        """The server's own key or one that was just looked up. It never blocks."""
        if hmac.compare_digest(secret.encode(errors="replace"), self._own_secret):
            return self.own
        key, until = self._recent.get(keys.hash_of(secret), (None, 0.0))
        return key if time.monotonic() < until else None

    def find(self, secret: str) -> Key | None:
        """Any key that is valid now. It may block."""
        if (key := self.known(secret)) or not secret.startswith(keys.PREFIX):
            return key
        until = time.monotonic() + TRUSTED_FOR
        if key := keys.use(self._engine, keys.hash_of(secret)):
            self._recent[key.hash] = key, until
        return key

    def named(self, name: str) -> Key | None:
        """The key that has this name now, for a session to compare its hash."""
        if name == OWN_KEY_NAME:
            return self.own
        return next((key for key in self._engine.read(keys.listed) if key.name == name), None)
