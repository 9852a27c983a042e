"""Whether a request holds a source's token."""

import hmac
from base64 import b64decode
from hashlib import sha256

from starlette.requests import Request

from tactful.config.sources import SourceSettings
from tactful.server.connections import note_key_shown
from tactful.server.problems import Unauthorized


def admit(request: Request, candidates: dict[str, SourceSettings]) -> tuple[str, SourceSettings]:
    """The first whose token was given. An unknown name gets the same answer as a wrong token."""
    for name, source in candidates.items():
        # Hashes have one length, so the time that the comparison takes says nothing of the token's.
        given, token = _credential(request, source), source.token.get_secret_value().encode()
        if hmac.compare_digest(sha256(given).digest(), sha256(token).digest()):
            note_key_shown(request.scope)
            return name, source
    raise Unauthorized("give this source's token, as a bearer token or as the password of basic authentication")


def _credential(request: Request, source: SourceSettings) -> bytes:
    header = request.headers.get("authorization", "").encode("latin-1")
    # For programs that can set no header, ntfy takes the header's whole value in the query.
    if source.type == "ntfy" and (query := request.query_params.get("auth", request.query_params.get("authorization"))):
        header = _from_base64(query.encode().replace(b" ", b"+"))
    scheme, _, value = header.strip().partition(b" ")
    if scheme.lower() == b"basic":
        user, _, password = _from_base64(value.strip()).partition(b":")
        return password or user
    return value.strip() if scheme.lower() == b"bearer" else b""


def _from_base64(text: bytes) -> bytes:
    """Decodes either alphabet, with or without padding."""
    try:
        return b64decode(text + b"==", altchars=b"-_")
    except ValueError:
        return b""
