"""AWS Signature Version 4, for requests with a plain path and no query. botocore would add 30 MB for this."""

import hmac
from datetime import UTC, datetime
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from tactful.config.channels.urls import origin


class AwsSigner(NamedTuple):
    """The credentials for one service in one region."""

    service: str
    region: str
    access_key_id: str
    secret_access_key: str
    session_token: str | None

    def __repr__(self) -> str:
        return f"AwsSigner({self.service}, {self.region})"

    def headers(self, method: str, url: str, body: bytes) -> dict[str, str]:
        now = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}"  # the real clock, since AWS compares it with its own
        signed = {"host": origin(url).partition("://")[2], "x-amz-date": now}
        if self.session_token:
            signed["x-amz-security-token"] = self.session_token
        names = ";".join(signed)
        lines = "".join(f"{name}:{value}\n" for name, value in signed.items())
        request = "\n".join([method, quote(urlsplit(url).path), "", lines, names, sha256(body).hexdigest()])

        scope = f"{now[:8]}/{self.region}/{self.service}/aws4_request"
        key = f"AWS4{self.secret_access_key}".encode()
        for part in scope.split("/"):
            key = hmac.digest(key, part.encode(), "sha256")
        text = "\n".join(["AWS4-HMAC-SHA256", now, scope, sha256(request.encode()).hexdigest()])
        signature = hmac.digest(key, text.encode(), "sha256").hex()
        fields = f"Credential={self.access_key_id}/{scope}, SignedHeaders={names}, Signature={signature}"
        return signed | {"authorization": f"AWS4-HMAC-SHA256 {fields}"}
