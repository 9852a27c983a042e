"""Email addresses, with or without a display name."""

import re
from email.errors import HeaderParseError
from email.headerregistry import Address
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator

from tactful.model.input import shown

_NAMED = re.compile(r"([^<>]*)<([^<>]*)>")
_LOCAL_PART = re.compile(r"[^\s@<>()\[\]\\,;:\".]+(?:\.[^\s@<>()\[\]\\,;:\".]+)*")
_DOMAIN = re.compile(r"[^\W_][\w-]*(?:\.[\w-]+)*")


@lru_cache(maxsize=1024)
def parse_mailbox(text: str) -> Address:
    """One mailbox: `ada@example.com` or `Ada <ada@example.com>`."""
    named = _NAMED.fullmatch(text := text.strip())
    name, address = (named[1].strip().strip('"'), named[2].strip()) if named else ("", text)
    local, _, domain = address.rpartition("@")
    fits = len(local.encode(errors="replace")) <= 64 and len(address) <= 254 and len(name) <= 200
    is_list = re.search(r"@\S*\s*[,;]", name[:200])  # "bob@example.com, Ada <…>" must not lose bob
    if fits and not is_list and text.isprintable() and _LOCAL_PART.fullmatch(local) and _DOMAIN.fullmatch(domain):
        try:
            return Address(name, local, domain)
        except (ValueError, HeaderParseError):
            pass
    raise ValueError(f"{shown(text)} is not an email address")


def _check(text: str) -> str:
    parse_mailbox(text)
    return text.strip()


Mailbox = Annotated[str, AfterValidator(_check)]
