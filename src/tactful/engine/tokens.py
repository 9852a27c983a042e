"""Signed tokens: a recipient's bearer token, and the links in their emails."""

import hashlib
import secrets
from functools import cache
from typing import Any, Literal

from itsdangerous import BadData, URLSafeSerializer

from tactful.engine.core import Engine

# A token signed for one purpose is worthless for another.
Purpose = Literal["recipient", "preferences", "unsubscribe", "console"]

PREFERENCES_LINK_LIFE = 90 * 86400.0


@cache
def _serializer(secret: str, purpose: Purpose) -> URLSafeSerializer:
    return URLSafeSerializer(secret, purpose, signer_kwargs={"digest_method": hashlib.sha256})


class Tokens:
    def __init__(self, engine: Engine) -> None:
        """Reads or makes the signing key, so it blocks. Signing and checking then do not."""
        self._secret = engine.kept_secret("signing", lambda: secrets.token_urlsafe(32))
        self._now = engine.now

    def sign(self, purpose: Purpose, subject: Any, life: float | None) -> str:
        expiry = None if life is None else int(self._now() + life + 0.999)
        return _serializer(self._secret, purpose).dumps([subject, expiry])

    def verify(self, purpose: Purpose, token: str) -> tuple[Any, float | None] | None:
        """The subject and the expiry, unless the token is forged or has expired."""
        try:
            subject, expiry = _serializer(self._secret, purpose).loads(token)
        except (BadData, UnicodeError):
            return None
        return (subject, expiry) if expiry is None or self._now() < expiry else None
