"""Base64url without padding, as Web Push writes its keys."""

from base64 import b64decode, urlsafe_b64encode


def to_base64url(raw: bytes) -> str:
    return urlsafe_b64encode(raw).rstrip(b"=").decode()


def from_base64url(text: str) -> bytes:
    return b64decode(text + "=" * (-len(text) % 4), b"-_", validate=True)
