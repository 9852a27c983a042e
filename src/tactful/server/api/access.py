"""Who is calling, and what a recipient's token lets them change."""

import asyncio
import hmac
from typing import NamedTuple

from tactful.config.settings import Settings
from tactful.engine.core import Engine
from tactful.engine.tokens import Tokens
from tactful.model.calls import AddAddress, SetRecipient
from tactful.model.input import InputModel
from tactful.server.problems import Forbidden, Unauthorized
from tactful.server.push import push_channels

OWN_FIELDS = ("timezone", "quiet_hours", "quiet_until", "digest_at", "digest_day")


class Caller(NamedTuple):
    recipient: str | None = None  # None for whoever holds the API key
    expiry: float | None = None


class Gate:
    def __init__(self, engine: Engine, api_key: str) -> None:
        self._engine = engine
        self._key = api_key.encode()
        self._tokens: Tokens | None = None

    async def identify(self, authorization: str) -> Caller:
        scheme, _, credential = authorization.partition(" ")
        if scheme.lower() != "bearer" or not (credential := credential.strip()):
            raise Unauthorized('send the header "Authorization: Bearer" with the API key or a recipient\'s token')
        if hmac.compare_digest(credential.encode(), self._key):
            return Caller()
        self._tokens = self._tokens or await asyncio.to_thread(Tokens, self._engine)
        if signed := self._tokens.verify("recipient", credential):
            return Caller(*signed)
        raise Unauthorized("this is neither the API key nor a valid token; a token may have expired")


def check_own_change(settings: Settings, fields: InputModel) -> None:
    """A token is in a browser's hands, so it must never steer mail or requests to an address of its choice."""
    channels = {}
    if isinstance(fields, AddAddress):
        channels = {"channel": fields.channel}
    if isinstance(fields, SetRecipient):
        channels = {f"addresses.{name}": name for name in fields.addresses or ()}
        if others := fields.model_fields_set - {"id", *OWN_FIELDS, *(["addresses"] if channels else [])}:
            raise Forbidden("needs the API key", min(others))
    for field, channel in channels.items():
        if channel not in push_channels(settings):
            raise Forbidden("a recipient's token may change only Web Push subscriptions", field)
