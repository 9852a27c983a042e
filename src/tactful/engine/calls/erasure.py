"""Ending a person's tokens, and erasing people and tenants."""

from tactful.engine.calls.registry import performs
from tactful.engine.core import Engine
from tactful.engine.tokens import revoke
from tactful.model.calls.people import RevokeTokens


@performs(RevokeTokens)
def revoke_tokens(engine: Engine, call: RevokeTokens) -> None:
    engine.write(revoke, call.id, links_too=False)
