"""Web Push's cryptography: payloads by RFC 8291, and VAPID by RFC 8292."""

import os
import time

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.hmac import HMAC
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tactful.config.channels.base64url import to_base64url
from tactful.config.channels.keys import P256, load_p256_key, load_p256_point

_RECORD_SIZE_AND_KEY_LENGTH = (4096).to_bytes(4) + bytes([65])
_SHA256 = SHA256()
_TOKEN_LIFE = 12 * 3600
_MOST_TOKENS = 1024


def encrypt(plaintext: bytes, receiver: bytes, auth: bytes) -> bytes:
    return encrypt_with(ec.generate_private_key(P256), os.urandom(16), plaintext, receiver, auth)


def encrypt_with(key: ec.EllipticCurvePrivateKey, salt: bytes, plaintext: bytes, receiver: bytes, auth: bytes) -> bytes:
    """`key` and `salt` must be new for each message."""
    sender = _point(key)
    shared = key.exchange(ec.ECDH(), load_p256_point(receiver))
    # No output is longer than a hash, so each HKDF is one HMAC to extract and one to expand.
    material = _hmac(_hmac(auth, shared), b"WebPush: info\0" + receiver + sender + b"\1")
    root = _hmac(salt, material)
    secret = _hmac(root, b"Content-Encoding: aes128gcm\0\1")[:16]
    nonce = _hmac(root, b"Content-Encoding: nonce\0\1")[:12]
    return salt + _RECORD_SIZE_AND_KEY_LENGTH + sender + AESGCM(secret).encrypt(nonce, plaintext + b"\2", None)


def new_vapid_key() -> str:
    return to_base64url(ec.generate_private_key(P256).private_numbers().private_value.to_bytes(32))


class Vapid:
    """The key by which push services know this sender, and the tokens that it has signed."""

    def __init__(self, private_key: str, subject: str) -> None:
        key = load_p256_key(private_key)
        self._key = jwt.Key.load(key, "ES256")
        self._subject = subject
        self._headers: dict[str, tuple[str, float]] = {}
        self.public_key = to_base64url(_point(key))

    def authorization(self, origin: str) -> str:
        """The header for one push service. It is signed anew when half its life is over."""
        header, renew_at = self._headers.get(origin, ("", 0.0))
        if (now := time.time()) >= renew_at:
            if len(self._headers) >= _MOST_TOKENS:  # recipients choose the origins
                self._headers.clear()
            claims = {"aud": origin, "exp": int(now) + _TOKEN_LIFE, "sub": self._subject}
            header = f"vapid t={jwt.encode(claims, self._key, 'ES256')}, k={self.public_key}"
            self._headers[origin] = header, now + _TOKEN_LIFE / 2
        return header


def _hmac(key: bytes, data: bytes) -> bytes:
    """Unlike the standard library's `hmac.digest`, this keeps the GIL."""
    signer = HMAC(key, _SHA256)
    signer.update(data)
    return signer.finalize()


def _point(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
