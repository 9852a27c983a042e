"""Who is calling."""

import asyncio
from typing import NamedTuple

from tactful.engine.core import Engine
from tactful.engine.tokens import Tokens
from tactful.server.keyring import Keyring
from tactful.server.problems import Unauthorized
from tactful.store.tables.keys import Key


class Caller(NamedTuple):
    """Whoever holds a key, or else a recipient with their token."""

    key: Key | None = None
    recipient: str | None = None
    tenant: str | None = None
    expiry: float | None = None


class Gate:
    """Turns the `Authorization` header into a caller."""

    def __init__(self, engine: Engine, keyring: Keyring) -> None:
        self._engine = engine
        self._keyring = keyring

    async def identify(self, authorization: str) -> Caller:
        scheme, _, credential = authorization.partition(" ")
        if scheme.lower() != "bearer" or not (credential := credential.strip()):
            raise Unauthorized('send the header "Authorization: Bearer" with an API key or a recipient\'s token')
        if key := self._keyring.known(credential):
            return Caller(key)
        return await asyncio.to_thread(self.look_up, credential)

    def look_up(self, credential: str) -> Caller:
        if signed := Tokens(self._engine).verify("recipient", credential):
            return Caller(None, signed[0], None, signed[1])
        raise Unauthorized("this is neither an API key nor a valid token; it may have expired or been revoked")
