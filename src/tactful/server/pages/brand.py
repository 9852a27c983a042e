"""Whom a hosted page speaks for: a tenant, or else the sender of the email."""

import base64
import hashlib
import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from tactful.content.email_frame import sender_name, text_color_on
from tactful.content.markup import safe_color
from tactful.model.mailbox import ascii_domain
from tactful.model.tenant import Tenant


class Brand(NamedTuple):
    """The name, logo and colour at the top of a page."""

    name: str = ""
    logo_url: str | None = None
    color: str | None = None

    @classmethod
    def of(cls, tenant: Tenant | None, sender: str | None) -> "Brand":
        if tenant is None:
            return cls(sender_name(sender))
        logo_url = tenant.logo_url if tenant.logo_url and _origin(tenant.logo_url) else None
        return cls(tenant.name or sender_name(sender), logo_url, safe_color(tenant.color))

    @property
    def style(self) -> str:
        """The page's one inline style sheet."""
        if not self.color:
            return ""
        return f":root{{--brand:{self.color};--on-brand:{text_color_on(self.color)}}}"

    def sources(self) -> dict[str, str]:
        """What the content security policy must allow for it: that very style sheet, and the logo's origin."""
        sources = {}
        if self.style:
            digest = base64.b64encode(hashlib.sha256(self.style.encode()).digest()).decode()
            sources["style-src"] = f"'sha256-{digest}'"
        if self.logo_url:
            sources["img-src"] = _origin(self.logo_url)
        return sources


def _origin(url: str) -> str:
    """Empty if a policy cannot name it, so that no URL can add a directive of its own."""
    with suppress(ValueError):
        parts = urlsplit(url)
        host = ascii_domain(parts.hostname or "")
        if parts.scheme in ("http", "https") and re.fullmatch(r"[a-z0-9.-]+", host):
            return f"{parts.scheme}://{host}" + (f":{parts.port}" if parts.port else "")
    return ""
