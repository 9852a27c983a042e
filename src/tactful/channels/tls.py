"""The one TLS policy: certificates are always verified."""

import ssl
from pathlib import Path

from tactful.channels.outcomes import Undelivered
from tactful.model.message import Outcome


def tls_context(ca_file: Path | None) -> ssl.SSLContext:
    """Trusts the system's authorities, and those in `ca_file`."""
    context = ssl.create_default_context()
    if ca_file is not None:
        try:
            context.load_verify_locations(ca_file)
        except OSError:
            raise Undelivered(Outcome("retry", f"ca_file: {ca_file} holds no PEM certificate")) from None
    return context
